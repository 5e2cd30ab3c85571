import { createHash } from "node:crypto";
import { existsSync, mkdirSync } from "node:fs";
import { homedir } from "node:os";
import { join, resolve } from "node:path";
import { messageOf, PilotlightError } from "./errors";
import { checkOwnFolder, entryAt, isPrivate, USER_ID } from "./private-folders";

/** sun_path holds 104 bytes on macOS and 108 on Linux. */
const SOCKET_PATH_BYTES_MAX = 100;
export const SOCKET_NAME = "service.sock";

/** Where one service keeps everything. A different folder is a different service. */
export interface Home {
  folder: string;
  settings: string;
  models: string;
  /** The models that the user added or forgot. */
  library: string;
  /** A cache of which models llama.cpp can load. */
  verdicts: string;
  chats: string;
  /** The last conversation of `pilotlight chat`. */
  terminalChat: string;
  /** The API key of `pilotlight serve`. */
  serveKey: string;
  log: string;
  /** An empty file that is there while the GPU is lent until resumed. */
  lentMarker: string;
  runFolder: string;
  /** Where the service listens, unless its record says otherwise. On Windows, how the name of its pipe starts. */
  socket: string;
}

export function findHome(chosen: string | undefined = process.env.PILOTLIGHT_HOME): Home {
  const folder = chosen ? resolve(expandTilde(chosen)) : join(homedir(), ".pilotlight");
  const name = `pilotlight-${createHash("sha256").update(folder).digest("hex").slice(0, 16)}`;
  const runFolder = join(folder, "run");
  const fits = Buffer.byteLength(join(runFolder, SOCKET_NAME)) <= SOCKET_PATH_BYTES_MAX;
  // Not os.tmpdir(): clients with different environments must agree on the place.
  const socketFolder = fits ? runFolder : join("/tmp", `${name}-${String(USER_ID)}`);
  return {
    folder,
    settings: join(folder, "settings.json"),
    models: join(folder, "models"),
    library: join(folder, "library.json"),
    verdicts: join(folder, "verdicts.cache"),
    chats: join(folder, "chats"),
    terminalChat: join(folder, "terminal", "last-chat.json"),
    serveKey: join(folder, "serve.key"),
    log: join(folder, "service.log"),
    lentMarker: join(folder, "lent"),
    runFolder,
    socket: process.platform === "win32" ? `\\\\.\\pipe\\${name}` : join(socketFolder, SOCKET_NAME),
  };
}

export function expandTilde(path: string): string {
  return path.replace(/^~(?=$|[\\/])/, homedir);
}

export function createHome(home: Home): void {
  // Each is checked before anything is made in it.
  for (const folder of [home.folder, home.runFolder, home.models]) {
    try {
      mkdirSync(folder, { recursive: true, mode: 0o700 });
    } catch (error) {
      checkHome(home);
      throw new PilotlightError("service-unavailable", {
        problem: `Pilotlight cannot make its folder (${messageOf(error)}).`,
        remedy: "Set PILOTLIGHT_HOME to a folder that you can write to.",
      });
    }
    checkHome(home);
  }
}

/** Throws if another user could tamper with it. Returns whether the run folder is there, and so was checked. */
export function checkHome(home: Home): boolean {
  if (!existsSync(home.folder)) return false;
  checkOwnFolder(home.folder);
  if (!entryAt(home.runFolder)) return false;
  if (isPrivate(home.runFolder)) return true;
  throw new PilotlightError("service-unavailable", {
    problem: `${home.runFolder} is not a folder that only you can open.`,
    remedy: "Remove it, or set PILOTLIGHT_HOME to another folder.",
  });
}
