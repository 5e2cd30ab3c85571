import { setTimeout as delay } from "node:timers/promises";
import { hasCode } from "../../base/errors";
import { HttpError } from "../../base/http";

/** In a row, with nothing gained between them. */
const FAILURES_MAX = 3;
const FIRST_PAUSE_SECONDS = 0.5;
/** Asked to wait longer, we tell the user instead. */
const WAIT_SECONDS_MAX = 60;

export interface RetryOptions {
  signal?: AbortSignal;
  onWait?: (seconds: number) => void;
  /** A failure that came after this grew past its best is not counted. */
  progress?: () => number;
}

export async function withRetries<T>(
  attempt: () => Promise<T>,
  { signal, onWait, progress }: RetryOptions,
): Promise<T> {
  let best = progress?.() ?? 0;
  for (let failures = 1; ; failures++) {
    try {
      return await attempt();
    } catch (error) {
      const reached = progress?.() ?? 0;
      if (reached > best) [best, failures] = [reached, 0];
      const asked = error instanceof HttpError ? error.retryAfterSeconds : undefined;
      const seconds = asked ?? FIRST_PAUSE_SECONDS * failures;
      if (!mayPass(error) || failures >= FAILURES_MAX || seconds > WAIT_SECONDS_MAX) throw error;
      if (asked) onWait?.(asked);
      await delay(1000 * seconds, undefined, { signal });
    }
  }
}

function mayPass(error: unknown): boolean {
  if (error instanceof HttpError) return error.status === 429 || error.status >= 500;
  // fetch reports every fault of the network as a TypeError.
  return error instanceof TypeError || hasCode(error, "cut-short");
}
