import type { FromPanel, ToPanel } from "../service/protocol/panel";

interface Saved {
  draft: string;
}

declare function acquireVsCodeApi(): {
  postMessage(message: FromPanel): void;
  getState(): Saved | undefined;
  setState(state: Saved): void;
};

const api = acquireVsCodeApi();

export function send(message: FromPanel): void {
  api.postMessage(message);
}

/** Returns a function that ends the listening. */
export function listen(receive: (message: ToPanel) => void): () => void {
  const listener = ({ data }: MessageEvent<ToPanel>): void => receive(data);
  addEventListener("message", listener);
  return () => removeEventListener("message", listener);
}

export function savedDraft(): string {
  return api.getState()?.draft ?? "";
}

export function saveDraft(draft: string): void {
  api.setState({ draft });
}
