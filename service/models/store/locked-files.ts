import { setTimeout as delay } from "node:timers/promises";
import { hasCode, PilotlightError } from "../../base/errors";

const PAUSES_MS = [100, 400, 1500];

/** Windows will not replace or delete a file that is open. An antivirus scan soon lets go; a loaded model does not. */
export async function whenUnlocked(
  path: string,
  change: () => Promise<void>,
  platform: NodeJS.Platform = process.platform,
): Promise<void> {
  for (const pauseMs of [0, ...PAUSES_MS]) {
    if (pauseMs > 0) await delay(pauseMs);
    try {
      return await change();
    } catch (error) {
      if (platform !== "win32" || !hasCode(error, "EBUSY", "EPERM", "EACCES")) throw error;
    }
  }
  throw new PilotlightError("busy", {
    problem: `${path} is in use or read-only, so Windows will not change it.`,
    remedy: "Run `pilotlight stop`, close other programs that use it, and try again.",
  });
}
