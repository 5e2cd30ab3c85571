import { once } from "node:events";
import { rmSync } from "node:fs";
import type { Server } from "node:net";
import { join } from "node:path";
import { lock } from "proper-lockfile";
import { dial } from "../protocol/connect";
import type { Home } from "../protocol/home";

/** Makes `server` listen on the home's socket. Resolves to false if a service already does. */
export async function claimSocket(server: Server, home: Home): Promise<boolean> {
  // Without the lock, two services could both find a stale socket, and the second would unlink the first's.
  const retries = { retries: 300, factor: 1, minTimeout: 30 };
  const unlock = await lock(join(home.runFolder, "start"), { realpath: false, stale: 5000, retries });
  try {
    const rival = await dial(home);
    rival?.destroy();
    if (rival) return false;
    if (process.platform !== "win32") rmSync(home.socket, { force: true });
    await once(server.listen(home.socket), "listening");
    return true;
  } finally {
    await unlock();
  }
}
