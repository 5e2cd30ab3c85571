import { readdirSync } from "node:fs";
import { setTimeout as delay } from "node:timers/promises";
import { lock } from "proper-lockfile";
import { hasCode, PilotlightError } from "../../base/errors";
import { entryAt } from "../../base/private-folders";
import { inTheWay } from "./in-the-way";

const LOCK_POLL_MS = 250;
/** A killed holder's lock is taken over after this long. */
export const LOCK_STALE_MS = 10_000;

export interface Turn extends AsyncDisposable {
  /** Also aborts when the turn is lost. */
  signal: AbortSignal;
  /** Whether another process has taken over, as after a long suspend. */
  isLost(): boolean;
}

/** One writer to a download. */
export async function takeTurn(folder: string, signal?: AbortSignal, onWait?: () => void): Promise<Turn> {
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
