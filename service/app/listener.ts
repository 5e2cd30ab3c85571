import { randomUUID } from "node:crypto";
import { once } from "node:events";
import fs, { mkdirSync, mkdtempSync, type NoParamCallback, rmSync } from "node:fs";
import type { Server } from "node:net";
import { dirname, join } from "node:path";
import { lock } from "proper-lockfile";
import { hasCode } from "../base/errors";
import { type Home, SOCKET_NAME } from "../base/home";
import { isPrivate } from "../base/private-folders";
import { askService, greet, START_LOCK_STALE_MS, startLockOf } from "../client/connect";
import { addressOf, readRecord, recordStop, writeRecord } from "../client/service-record";
import { GetStatus, type Holder, Stop } from "../protocol/messages";

/** The library's lock is a folder, which takes a block of the disk. An empty file can be made on a full one. */
const LOCK_AS_FILE = {
  ...fs,
  mkdir: (path: string, done: NoParamCallback) => fs.writeFile(path, "", { flag: "wx" }, done),
  rmdir: (path: string, done: NoParamCallback) => fs.rm(path, { recursive: true }, done),
  rmdirSync: (path: string) => rmSync(path, { recursive: true }),
};

export interface Claimant {
  program: string;
  /** Is told who had borrowed the GPU from the service that it replaces, before any client can connect. */
  inherit: (leases: Holder[]) => void;
  /** Is called once it listens, and before it has heard any client. */
  onListening: () => void;
}

/** Makes `server` the home's service, in place of an outdated one. Resolves to false if one as good is there. */
export async function claimSocket(
  server: Server,
  home: Home,
  { program, inherit, onListening }: Claimant,
): Promise<boolean> {
  // Without the lock, two services could both find a stale socket, and the second would unlink the first's.
  // It also keeps an old window from starting its own version again in the middle of an update.
  const claim = { isLost: false };
  const unlock = await lock(home.runFolder, {
    lockfilePath: startLockOf(home),
    fs: LOCK_AS_FILE,
    realpath: false,
    stale: START_LOCK_STALE_MS,
    retries: { retries: 800, factor: 1, minTimeout: 30 },
    onCompromised: () => (claim.isLost = true),
  });
  try {
    const rival = await greet(home);
    if (rival === "usable") return false;
    if (rival) {
      await askService(home, async (connection) => {
        inherit(
          await connection.sendRequest(GetStatus).then(
            ({ leases }) => leases,
            () => [],
          ),
        );
        await connection.sendRequest(Stop);
      });
    }
    if (claim.isLost) return false;
    const socket = freeAddress(home);
    await once(server.listen(socket), "listening");
    writeRecord(home, { pid: process.pid, socket, program });
    onListening();
    return true;
  } finally {
    await unlock().catch(() => undefined);
  }
}

/** Closing unlinks the path, which is another service's if this one's socket was deleted under it. */
export function releaseSocket(server: Server, home: Home): void {
  if ((readRecord(home)?.pid ?? process.pid) !== process.pid) return;
  recordStop(home);
  server.close();
}

/** Outside the home, anyone may have taken the usual name. A random one cannot be taken first. */
function freeAddress(home: Home): string {
  if (process.platform === "win32") return `${home.socket}-${randomUUID()}`;
  const usualFolder = dirname(home.socket);
  try {
    mkdirSync(usualFolder, { mode: 0o700 });
  } catch (error) {
    if (!hasCode(error, "EEXIST")) throw error;
  }
  const socket = isPrivate(usualFolder)
    ? home.socket
    : (addressOf(home) ?? join(mkdtempSync(`${usualFolder}-`), SOCKET_NAME));
  rmSync(socket, { force: true });
  return socket;
}
