import { PilotlightError } from "../base/errors";

/** Aborts when a download is told to stop. */
export function interruption(): AbortSignal {
  const controller = new AbortController();
  const reason = { problem: "The download was stopped.", remedy: "Run the same command to resume it." };
  const interrupt = (): void => controller.abort(new PilotlightError("download-failed", reason));
  process.once("SIGINT", interrupt).once("SIGTERM", interrupt);
  return controller.signal;
}
