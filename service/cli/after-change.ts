import { problemOf } from "../base/errors";
import type { Home } from "../base/home";
import { askService } from "../client/connect";
import { WriteSettings } from "../protocol/messages";
import { printWarning } from "./output";

/** Returns once a running service has read settings.json and the store again. It starts none. */
export function announceSettings(home: Home): Promise<void> {
  return warnUnlessHeard(askService(home, (connection) => connection.sendRequest(WriteSettings, { values: {} })));
}

/** Waits for a running service to take in a change that has been made. If it does not, the change still stands. */
export async function warnUnlessHeard(notifying: Promise<unknown>): Promise<void> {
  await notifying.catch((error: unknown) => {
    const { problem, remedy } = problemOf(error);
    printWarning(`The service was not told of the change. ${problem} ${remedy}`);
  });
}
