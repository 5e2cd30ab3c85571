// Whoever can change the folders around the socket can pose as the service and read the user's code.
// On Windows they inherit the profile's access list, which Node cannot read.
import { lstatSync, realpathSync, type Stats, statSync } from "node:fs";
import { dirname } from "node:path";
import { PilotlightError } from "./errors";

const WRITABLE = { byGroup: 0o020, byAll: 0o002 };

/** Undefined on Windows. Not `userInfo`, which throws for a user who has no name, as in many containers. */
export const USER_ID = process.getuid?.();

/** Undefined if it is not there, or cannot be reached. */
export function entryAt(path: string): Stats | undefined {
  try {
    return lstatSync(path);
  } catch {
    return undefined;
  }
}

export function isTrusted({ uid }: Stats): boolean {
  return USER_ID === undefined || uid === USER_ID || uid === 0;
}

/** Whether it is there, and only this user can open it. */
export function isPrivate(folder: string): boolean {
  const entry = entryAt(folder);
  if (USER_ID === undefined) return entry !== undefined;
  return entry?.isDirectory() === true && entry.uid === USER_ID && (entry.mode & 0o077) === 0;
}

/** Throws if another user can write in `folder`, or has made it or a folder above it in a place open to all. */
export function checkOwnFolder(folder: string): void {
  if (USER_ID === undefined) return;
  const real = realpathSync(folder);
  const own = statSync(real);
  // Many systems give each user a group of their own, and let it write.
  const shared = WRITABLE.byAll | (own.gid === process.getgid?.() ? 0 : WRITABLE.byGroup);
  const planted = [...ancestry(folder), ...ancestry(real)].find(
    (path) => !isTrusted(lstatSync(path)) && statSync(dirname(path)).mode & WRITABLE.byAll,
  );
  const foreign = planted ?? (isTrusted(own) ? undefined : folder);
  if (foreign === undefined && (own.mode & shared) === 0) return;
  throw new PilotlightError("service-unavailable", {
    problem: foreign ? `${foreign} belongs to another user.` : `Other users can write in ${folder}.`,
    remedy: `${foreign ? "Set" : "Run `chmod go-w` on it, or set"} PILOTLIGHT_HOME to a folder of your own.`,
  });
}

function ancestry(path: string): string[] {
  return path === dirname(path) ? [] : [path, ...ancestry(dirname(path))];
}
