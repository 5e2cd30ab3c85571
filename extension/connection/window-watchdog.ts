// When a remote window is killed, its extension host lives on for hours in case it reconnects, and would keep the service
// alive all that time. So the host pings its window, and disconnects from the service when no answer comes.
// A busy machine or a poor network looks the same, so it lets requests finish first, and reconnects when the window answers.

const PING_INTERVAL_MS = 2000;
const SILENCE_MS = 4000;
/** A request may never finish: a chat answer can be paused for a lease that only the silent window could end. */
const SILENCE_WITH_REQUESTS_MS = 120_000;

export interface WatchedLink {
  readonly hasPendingRequests: boolean;
  /** False if there was no connection. */
  disconnect(): boolean;
  join(): Promise<void>;
}

/** `ping` asks the window a trivial question. */
export function watchWindow(ping: () => PromiseLike<unknown>, link: WatchedLink): { dispose(): void } {
  let isDisposed = false;
  let nextPing: NodeJS.Timeout;

  const check = async (): Promise<void> => {
    const silence = { milliseconds: 0, hasLeft: false };
    const timer = setInterval(() => {
      silence.milliseconds += SILENCE_MS;
      if (link.hasPendingRequests && silence.milliseconds < SILENCE_WITH_REQUESTS_MS) return;
      if (link.disconnect()) silence.hasLeft = true;
    }, SILENCE_MS);
    await ping().then(undefined, () => undefined);
    clearInterval(timer);
    if (isDisposed) return;
    // Only if it was we who disconnected. A service that the user stopped must stay stopped.
    if (silence.hasLeft) void link.join();
    schedule();
  };
  const schedule = (): void => {
    nextPing = setTimeout(() => void check(), PING_INTERVAL_MS);
  };

  schedule();
  return {
    dispose: () => {
      isDisposed = true;
      clearTimeout(nextPing);
    },
  };
}
