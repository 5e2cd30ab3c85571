import { messageOf } from "../service/base/errors";

/** Runs a script's body, and ends with its message rather than a stack. */
export function run(main: () => Promise<void>): void {
  main().catch((error: unknown) => {
    console.error(messageOf(error));
    process.exitCode = 1;
  });
}
