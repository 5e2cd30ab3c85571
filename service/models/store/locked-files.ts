import pRetry from "p-retry";
import { hasCode, PilotlightError } from "../../base/errors";

/** Pauses of 100, 400 and 1,500 ms. */
const BACKOFF = { retries: 3, minTimeout: 100, factor: 4, maxTimeout: 1500 };

/** Windows will not replace or delete a file that is open. An antivirus scan soon lets go; a loaded model does not. */
export async function whenUnlocked(
  path: string,
  change: () => Promise<void>,
  platform: NodeJS.Platform = process.platform,
): Promise<void> {
  const isLocked = (error: unknown): boolean => platform === "win32" && hasCode(error, "EBUSY", "EPERM", "EACCES");
  try {
    await pRetry(change, { ...BACKOFF, shouldRetry: ({ error }) => isLocked(error) });
  } catch (error) {
    if (!isLocked(error)) throw error;
    throw new PilotlightError("busy", {
      problem: `${path} is in use or read-only, so Windows will not change it.`,
      remedy: "Run `pilotlight stop`, close other programs that use it, and try again.",
    });
  }
}
