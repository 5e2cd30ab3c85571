import { problemOf } from "../base/errors";

/** Waits for a running service to take in a change that has been made. If it does not, the change still stands. */
export async function warnUnlessHeard(notifying: Promise<unknown>): Promise<void> {
  await notifying.catch((error: unknown) => {
    const { problem, remedy } = problemOf(error);
    console.error(`pilotlight: warning: The service was not told of the change. ${problem} ${remedy}`);
  });
}
