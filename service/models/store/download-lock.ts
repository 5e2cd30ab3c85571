import { readdirSync } from "node:fs";
import { setTimeout as delay } from "node:timers/promises";
import { lock } from "proper-lockfile";
import { hasCode, PilotlightError } from "../../base/errors";
import { entryAt } from "../../base/private-folders";
import { inTheWay } from "./in-the-way";

const LOCK_POLL_MS = 250;
/** A killed holder's lock is taken over after this long. */
export const LOCK_STALE_MS = 10_000;

export interface DownloadLock extends AsyncDisposable {
  /** Also aborts when the lock is lost. */
  signal: AbortSignal;
  /** Whether another process has taken over, as after a long suspend. */
  isLost(): boolean;
}

/** Waits until no other process is writing this download. `onWait` is called at each poll meanwhile. */
export async function lockDownload(folder: string, signal?: AbortSignal, onWait?: () => void): Promise<DownloadLock> {
  checkLockPlace(`${folder}.lock`);
  const lost = new AbortController();
  const onCompromised = (): void =>
    lost.abort(
      new PilotlightError("busy", { problem: "Another process took over this download.", remedy: "Try again." }),
    );
  for (;;) {
    try {
      const unlock = await lock(folder, { realpath: false, stale: LOCK_STALE_MS, onCompromised });
      return {
        signal: AbortSignal.any([lost.signal, signal ?? lost.signal]),
        isLost: () => lost.signal.aborted,
        [Symbol.asyncDispose]: () => unlock().catch(() => undefined),
      };
    } catch (error) {
      if (!hasCode(error, "ELOCKED")) throw error;
      onWait?.();
      await delay(LOCK_POLL_MS, undefined, { signal });
    }
  }
}

/** A lock is an empty folder. Anything else of its name would be waited for in vain. */
function checkLockPlace(path: string): void {
  try {
    if (entryAt(path)?.isDirectory() === false || readdirSync(path).length > 0) throw inTheWay(path);
  } catch (error) {
    if (!hasCode(error, "ENOENT")) throw error;
  }
}
