import { uptime } from "node:os";

export interface Clock {
  /** Stands still while the system is suspended. */
  nowMs(): number;
  /** Grows by the length of each system suspend. Only differences mean anything. */
  suspendedMs(): number;
  /** Calls `callback` once, unless the result is disposed first. */
  after(delayMs: number, callback: () => void): Disposable;
}

export const systemClock: Clock = {
  nowMs: () => performance.now(),
  // Uptime counts through a suspend and, unlike the date, is never set.
  suspendedMs: () => uptime() * 1000 - performance.now(),
  after(delayMs, callback) {
    const timer = setTimeout(callback, delayMs);
    return { [Symbol.dispose]: () => clearTimeout(timer) };
  },
};

/** Resolves after `ms`, or as soon as `signal` aborts. */
export async function pause(clock: Pick<Clock, "after">, ms: number, signal: AbortSignal): Promise<void> {
  if (signal.aborted) return;
  let wake = (): void => undefined;
  using _timer = clock.after(ms, () => wake());
  await new Promise<void>((resolve) => signal.addEventListener("abort", (wake = () => resolve())));
  signal.removeEventListener("abort", wake);
}
