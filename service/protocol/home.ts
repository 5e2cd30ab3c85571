import { createHash } from "node:crypto";
import { existsSync, lstatSync, mkdirSync } from "node:fs";
import { homedir, userInfo } from "node:os";
import { join, resolve } from "node:path";
import { messageOf, PilotlightError } from "./errors";

/** sun_path holds 104 bytes on macOS and 108 on Linux. */
const SOCKET_PATH_BYTES_MAX = 100;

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
  log: string;
  /** An empty file that is there while the GPU is lent until resumed. */
  lentMarker: string;
  runFolder: string;
  socket: string;
}

export function findHome(chosen: string | undefined = process.env.PILOTLIGHT_HOME): Home {
  const folder = chosen ? resolve(expandTilde(chosen)) : join(homedir(), ".pilotlight");
  const name = `pilotlight-${createHash("sha256").update(folder).digest("hex").slice(0, 16)}`;
  const fits = Buffer.byteLength(join(folder, "run", "service.sock")) <= SOCKET_PATH_BYTES_MAX;
  const windows = process.platform === "win32";
  // Not os.tmpdir(): clients with different environments must agree on the place.
  const runFolder = fits || windows ? join(folder, "run") : join("/tmp", `${name}-${userInfo().uid}`);
  return {
    folder,
    settings: join(folder, "settings.json"),
    models: join(folder, "models"),
    library: join(folder, "library.json"),
    verdicts: join(folder, "verdicts.cache"),
    chats: join(folder, "chats"),
    log: join(folder, "service.log"),
    lentMarker: join(folder, "lent"),
    runFolder,
    socket: windows ? `\\\\.\\pipe\\${name}` : join(runFolder, "service.sock"),
  };
}

export function expandTilde(path: string): string {
  return path.replace(/^~(?=$|[\\/])/, homedir);
}

export function createHome(home: Home): void {
  try {
    for (const folder of [home.models, home.runFolder]) mkdirSync(folder, { recursive: true, mode: 0o700 });
  } catch (error) {
    throw new PilotlightError("service-unavailable", {
      problem: `Pilotlight cannot make its folder (${messageOf(error)}).`,
      remedy: "Set PILOTLIGHT_HOME to a folder that you can write to.",
    });
  }
}

/** Whoever can enter the socket's folder can pose as the service and read the user's code. */
export function checkRunFolder(home: Home): void {
  if (process.platform === "win32" || !existsSync(home.runFolder)) return;
  const folder = lstatSync(home.runFolder);
  if (folder.isDirectory() && folder.uid === userInfo().uid && (folder.mode & 0o077) === 0) return;
  throw new PilotlightError("service-unavailable", {
    problem: `${home.runFolder} is not a folder that only you can open.`,
    remedy: "Remove it, or set PILOTLIGHT_HOME to another folder.",
  });
}
