import { setTimeout as delay } from "node:timers/promises";
import pRetry from "p-retry";
import { hasCode } from "../../base/errors";
import { HttpError } from "../../base/http";

/** After a failed try that got no further. The pauses before them double. */
const RETRIES = 2;
const FIRST_PAUSE_MS = 500;
/** The hub counts requests in windows of five minutes. */
const WAIT_SECONDS_MAX = 300;

export interface RetryOptions {
  signal?: AbortSignal;
  /** Called when the server has asked for a wait. */
  onWait?: (seconds: number) => void;
  /** If the server asks for a longer wait, we tell the user instead. */
  waitSecondsMax?: number;
  /** How far the work has got. A try that gets further than any before starts the count of retries afresh. */
  progress?: () => number;
}

/** Tries again after a fault of the network or the server. */
export async function withRetries<T>(attempt: () => Promise<T>, options: RetryOptions): Promise<T> {
  const { signal, progress = () => 0 } = options;
  for (;;) {
    const before = progress();
    const hasAdvanced = (): boolean => progress() > before;
    try {
      return await pRetry(attempt, {
        retries: RETRIES,
        minTimeout: FIRST_PAUSE_MS,
        signal,
        shouldRetry: ({ error }) => isTransient(error) && !hasAdvanced() && honourRetryAfter(error, options),
      });
    } catch (error) {
      if (!isTransient(error) || !hasAdvanced()) throw error;
    }
  }
}

function isTransient(error: unknown): boolean {
  if (error instanceof HttpError) return error.status === 429 || error.status >= 500;
  // fetch reports every fault of the network as a TypeError.
  return error instanceof TypeError || hasCode(error, "cut-short");
}

/** Waits for as long as the server has asked, if it has. Resolves to false if that is too long. */
async function honourRetryAfter(error: Error, options: RetryOptions): Promise<boolean> {
  const { signal, onWait, waitSecondsMax = WAIT_SECONDS_MAX } = options;
  const seconds = error instanceof HttpError ? error.retryAfterSeconds : undefined;
  if (!seconds) return true;
  if (seconds > waitSecondsMax) return false;
  onWait?.(seconds);
  await delay(1000 * seconds, undefined, { signal });
  return true;
}
