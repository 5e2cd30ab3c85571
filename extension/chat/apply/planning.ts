import { type CancellationToken, CancellationTokenSource, ProgressLocation, type Uri, window, workspace } from "vscode";
import { ApplyCode, type ApplyParams, type ApplyResult } from "../../../service/protocol/apply";
import type { ServiceLink } from "../../connection/service-link";
import type { FileChange } from "./proposals";
import { Dismissed, exists } from "./targets";

/** Only a merge that needs the model takes longer than this. */
const SHOW_PROGRESS_MS = 500;

/** A file as it is, with nothing changed yet. */
export async function unchanged(uri: Uri): Promise<FileChange> {
  if (!(await exists(uri))) return { uri, before: undefined, after: "" };
  const document = await workspace.openTextDocument(uri);
  const text = document.getText();
  return { uri, language: document.languageId, before: text, after: text };
}

/** Asks the service what the file becomes. Throws `Dismissed` if the user cancels. */
export async function plan(
  link: ServiceLink,
  { uri, language, after: text }: FileChange,
  order: Omit<ApplyParams, "uri" | "text" | "language">,
): Promise<ApplyResult> {
  const params = { ...order, uri: uri.toString(), language, text };
  const client = await link.connect();
  return withLateProgress((token) => client.sendRequest(ApplyCode, params, token));
}

async function withLateProgress<Result>(work: (token: CancellationToken) => Promise<Result>): Promise<Result> {
  const cancel = new CancellationTokenSource();
  const working = work(cancel.token);
  const options = {
    location: ProgressLocation.Notification,
    title: "Pilotlight is merging the code",
    cancellable: true,
  };
  const timer = setTimeout(() => {
    void window.withProgress(options, (_, token) => {
      token.onCancellationRequested(() => cancel.cancel());
      return working.catch(() => undefined);
    });
  }, SHOW_PROGRESS_MS);
  const result = await working.finally(() => clearTimeout(timer));
  if (cancel.token.isCancellationRequested) throw new Dismissed();
  return result;
}
