/** The names in `import { a, b } from`, `const { a } = require` and `from m import a, b`. */
const NAMES = /^([^{]*\{\s*)([^}]*?)(,?\s*\}[^]*)$|^(from \S+ import \(?\s*)([^#)]*?)(,?\s*\)?)$/;
/** A word, or a name with its alias. */
const TERM = /(?:[\p{L}\p{M}\p{N}_$]+|\*)(?:(?:\s+as\s+|\s*:\s*)[\p{L}\p{M}\p{N}_$]+)?/gu;

/** One import with what both have, or undefined if they must stay two. */
export function mergeImports(old: string, fresh: string): string | undefined {
  if (hasAllOf(old, fresh)) return old;
  if (hasAllOf(fresh, old)) return fresh;

  const partsOf = (text: string): string[] =>
    NAMES.exec(text)
      ?.slice(1)
      .filter((part?: string) => part !== undefined) ?? [];
  const [start = "", oldNames, end = ""] = partsOf(old);
  const [freshStart = "", freshNames] = partsOf(fresh);
  if (!oldNames || !freshNames || !hasAllOf(old, freshStart)) return undefined;
  const had = oldNames.split(",").map((name) => name.trim());
  const added = freshNames
    .split(",")
    .map((name) => name.trim())
    .filter((name) => !had.includes(name));
  return start + [oldNames, ...added].join(`,${/\n\s*$/.exec(start)?.[0] ?? " "}`) + end;
}

/** Python's `import os, sys` has all that `import os` has. */
export function isListedIn(old: string, fresh: string): boolean {
  const modulesOf = (text: string): string[] | undefined => /^import (.*)/.exec(text)?.[1]?.split(/\s*,\s*/);
  return modulesOf(fresh)?.every((module) => modulesOf(old)?.includes(module)) ?? false;
}

/** Each term counts as often as it comes, since a name may also be its module's: `from time import time`. */
function hasAllOf(text: string, part: string): boolean {
  const spare: string[] = text.match(TERM) ?? [];
  for (const term of part.match(TERM) ?? []) {
    if (!spare.includes(term)) return false;
    spare.splice(spare.indexOf(term), 1);
  }
  return true;
}
