import { existsSync, realpathSync } from "node:fs";
import { posix } from "node:path";
import { LRUCache } from "lru-cache";
import picomatch from "picomatch";
import { URI } from "vscode-uri";
import { boundedGlob } from "../base/time-limit";

/** A pattern matches at any depth, and a folder that matches covers all that is in it. */
const matchers = new LRUCache<string, (path: string) => boolean>({
  max: 4096,
  memoMethod: (pattern) => {
    const bare = pattern.replace(/^(~|\.)?\/+|\/+$/g, "");
    // To a glob, parentheses are a group. In a path they are just characters, and a backslash may part folders.
    const readings = [bare, bare.replaceAll("\\", "/").replace(/[()]/g, "\\$&")];
    const globs = readings.flatMap((reading) => [`**/${reading}`, `**/${reading}/**`]);
    // These patterns keep files from the model, so in doubt they match.
    return boundedGlob(pattern, () => picomatch(globs, { dot: true, flags: "is" }), true);
  },
});

/** Every key asks about the same file. The time limit lets a match that was only in doubt be tried again. */
const firstMatches = new LRUCache<string, number>({ max: 64, ttl: 10_000 });

/** A file's path as it was opened, and with links followed if that differs. */
export function pathsOf(uri: string): string[] {
  const opened = URI.parse(uri);
  return [...new Set([opened.path, withLinksFollowed(opened).path])].map((path) => posix.normalize(path));
}

/** The first of the user's `patterns` that matches any of `paths`. Case is ignored. */
export function findPattern(paths: readonly string[], patterns: readonly string[]): string | undefined {
  if (patterns.length === 0) return undefined;
  const key = JSON.stringify([paths, patterns]);
  const index = firstMatches.get(key) ?? patterns.findIndex((pattern) => paths.some(matchers.memo(pattern)));
  firstMatches.set(key, index, { noUpdateTTL: true });
  return patterns[index];
}

export function withLinksFollowed(uri: URI): URI {
  try {
    // An exception costs more than the rest of a key's checks.
    return uri.scheme === "file" && existsSync(uri.fsPath) ? URI.file(realpathSync.native(uri.fsPath)) : uri;
  } catch {
    return uri; // deleted meanwhile
  }
}
