import { randomBytes } from "node:crypto";
import { readFileSync, statSync, writeFileSync } from "node:fs";
import { hasCode, messageOf, PilotlightError } from "../base/errors";
import { USER_ID } from "../base/private-folders";
import { KEY_SHAPE } from "../protocol/limits";

const KEY_BYTES = 32;

/** Made on first use, and the same from then on, since the user puts it into other programs' settings. */
export function keyIn(path: string): string {
  try {
    writeFileSync(path, `pl-${randomBytes(KEY_BYTES).toString("base64url")}\n`, { flag: "wx", mode: 0o600 });
  } catch (error) {
    if (!hasCode(error, "EEXIST")) throw unusable(`${path} cannot be written (${messageOf(error)}).`, "Make room.");
  }
  const { uid, mode } = statSync(path);
  // On Windows it inherits the profile's access list.
  if (USER_ID !== undefined && (uid !== USER_ID || (mode & 0o077) !== 0)) {
    throw unusable(`Other users can read the key in ${path}.`, "Delete it to get a new key, or run `chmod 600` on it.");
  }
  const key = readFileSync(path, "utf8").trim();
  if (KEY_SHAPE.test(key)) return key;
  throw unusable(`${path} does not hold a key, which is one word of ASCII.`, "Delete it to get a new key.");
}

function unusable(problem: string, remedy: string): PilotlightError {
  return new PilotlightError("bad-setting", { problem, remedy });
}
