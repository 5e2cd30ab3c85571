import { wordsOf } from "./source";

/** The names in `import { a, b } from`, `const { a } = require` and `from m import a, b`. */
const NAMES = /^([^{]*\{\s*)([^}]*?)(,?\s*\}[^]*)$|^(from \S+ import \(?\s*)([^#)]*?)(,?\s*\)?)$/;

/** One import with what both have, or undefined if they must stay two. */
export function mergeImports(old: string, fresh: string): string | undefined {
  const [oldWords, freshWords] = [new Set(wordsOf(old)), new Set(wordsOf(fresh))];
  if ([...freshWords].every((word) => oldWords.has(word))) return old;
  if ([...oldWords].every((word) => freshWords.has(word)) && !freshWords.has("as")) return fresh;

  const partsOf = (text: string): string[] =>
    NAMES.exec(text)
      ?.slice(1)
      .filter((part?: string) => part !== undefined) ?? [];
  const [[start = "", oldNames, end = ""], [freshStart = "", freshNames]] = [partsOf(old), partsOf(fresh)];
  if (!oldNames || !freshNames || !wordsOf(freshStart).every((word) => oldWords.has(word))) return undefined;
  const had = oldNames.split(",").map((name) => name.trim());
  const added = freshNames
    .split(",")
    .map((name) => name.trim())
    .filter((name) => !had.includes(name));
  return start + [oldNames, ...added].join(`,${/\n\s*$/.exec(start)?.[0] ?? " "}`) + end;
}
