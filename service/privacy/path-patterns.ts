import { existsSync, realpathSync } from "node:fs";
import { posix } from "node:path";
import { LRUCache } from "lru-cache";
import picomatch from "picomatch";
import { URI } from "vscode-uri";
import { OUT_OF_TIME, withinMs } from "../base/time-limit";

type Matcher = (path: string) => boolean;

/** A pattern with no groups or escapes, and no more stars and braces than this, is quick on any path. */
const WILDCARDS_MAX = 2;
const MATCH_MS_MAX = 250;
/** A pattern is given up on after so many timeouts in a row. One alone may only mean that the machine was busy. */
const TIMEOUTS_MAX = 2;
const ANSWERS_KEPT = 64;

const matchers = new LRUCache<string, Matcher>({
  max: 4096,
  memoMethod: (pattern) => (mayBacktrack(pattern) ? compileWithTimeLimit(pattern) : compile(pattern)),
});

/** Every key asks about the same file. Entries expire, so that a match that only timed out is tried again. */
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

/** A pattern matches at any depth, and a folder that matches covers all that is in it. */
function compile(pattern: string): Matcher {
  const bare = pattern.replace(/^(~|\.)?\/+|\/+$/g, "");
  // To a glob, parentheses are a group. In a path they are just characters, and a backslash may separate folders.
  const readings = [bare, bare.replaceAll("\\", "/").replace(/[()]/g, "\\$&")];
  const globs = readings.flatMap((reading) => [`**/${reading}`, `**/${reading}/**`]);
  return picomatch(globs, { dot: true, flags: "is" });
}

function mayBacktrack(pattern: string): boolean {
  return /[(+\\]/.test(pattern) || (pattern.match(/\*+|\{/g)?.length ?? 0) > WILDCARDS_MAX;
}

/**
 * A cloned repository's editor settings can supply file patterns, and one such as `*a*a*a*a*b` would hang the service
 * for every window. These patterns keep files from the model, so one that runs out of time counts as a match.
 */
function compileWithTimeLimit(pattern: string): Matcher {
  let matcher: Matcher | undefined;
  let timeouts = 0;
  const answers = new LRUCache<string, boolean>({ max: ANSWERS_KEPT });
  return (path) => {
    if (timeouts >= TIMEOUTS_MAX) return true;
    // Compiling can be as slow as matching.
    const answer = answers.get(path) ?? withinMs(MATCH_MS_MAX, () => (matcher ??= compile(pattern))(path));
    if (answer === OUT_OF_TIME) {
      timeouts++;
      return true;
    }
    timeouts = 0;
    answers.set(path, answer);
    return answer;
  };
}
