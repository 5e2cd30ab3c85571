// Matching one path against ignore files.
import { posix } from "node:path";
import ignore, { type Ignore } from "ignore";
import { LRUCache } from "lru-cache";
import type { URI } from "vscode-uri";
import { UNREADABLE } from "./files";

export interface RuleFile {
  /** What its patterns are relative to. */
  folder: URI;
  path: string;
  text: string;
}

/** By their text, since the files are read again often and seldom change. */
const matchers = new LRUCache<string, { matcher: Ignore; uses: number }>({ max: 256 });
/** A matcher remembers every path that it has judged, and an index asks about a whole project. */
const USES_MAX = 1000;

/** The verdict of the last file that has a rule for this very path. A folder's path ends with a slash. */
export function lastMatch(
  files: readonly RuleFile[],
  path: string,
  ignoresCase: boolean,
): { isIgnored: boolean; by: string } | undefined {
  for (const { folder, path: by, text } of files.toReversed()) {
    // One that cannot be read might exclude anything.
    if (text.includes(UNREADABLE)) return { isIgnored: true, by: `${by}, which is not readable UTF-8 text,` };
    const relative = posix.relative(folder.path, path);
    if (!ignore.isPathValid(relative)) continue;
    const matcher = matcherFor(text, relative.split("/").length - 1, ignoresCase);
    const { ignored, unignored } = matcher.test(path.endsWith("/") ? `${relative}/` : relative);
    if (ignored || unignored) return { isIgnored: ignored, by };
  }
  return undefined;
}

/** The library would judge a path's parent folders by this one file, though another may have let them in. */
function matcherFor(text: string, parents: number, ignoresCase: boolean): Ignore {
  const key = `${parents} ${String(ignoresCase)} ${text}`;
  const known = matchers.get(key);
  if (known && known.uses++ < USES_MAX) return known.matcher;
  const parentsLetIn = Array.from({ length: parents }, (_, depth) => `!/${"*/".repeat(depth + 1)}`);
  const matcher = ignore({ ignoreCase: ignoresCase })
    .add(text.split(/\r\n|\r|\n/))
    .add(parentsLetIn);
  matchers.set(key, { matcher, uses: 1 });
  return matcher;
}
