/** Undefined as soon as `signal` aborts. The work itself goes on, and is not begun if it already has. */
export async function unlessAborted<T>(signal: AbortSignal, work: () => Promise<T>): Promise<T | undefined> {
  if (signal.aborted) return undefined;
  const listening = new AbortController();
  const aborted = new Promise<undefined>((resolve) => {
    signal.addEventListener("abort", () => resolve(undefined), { signal: listening.signal });
  });
  return Promise.race([aborted, work()]).finally(() => listening.abort());
}
