// The editor's API is cancelled with tokens, and everything else with signals.
import { type CancellationToken, CancellationTokenSource } from "vscode";

export function signalOf(token: CancellationToken): AbortSignal {
  const controller = new AbortController();
  if (token.isCancellationRequested) controller.abort();
  token.onCancellationRequested(() => controller.abort());
  return controller.signal;
}

/** The token is cancelled if `signal` aborts while `use` is under way. */
export async function withTokenOf<Result>(
  signal: AbortSignal,
  use: (token: CancellationToken) => PromiseLike<Result>,
): Promise<Result> {
  const source = new CancellationTokenSource();
  const cancel = (): void => source.cancel();
  signal.addEventListener("abort", cancel);
  try {
    return await use(source.token);
  } finally {
    signal.removeEventListener("abort", cancel);
  }
}
