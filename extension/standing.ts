import { Disposable, window, workspace } from "vscode";
import { GetStanding } from "../service/protocol/completion";
import { problemOf } from "../service/base/errors";
import { fromResponseError } from "../service/protocol/messages";
import { standingOf } from "./editable";
import type { ServiceLink } from "./service-link";
import type { StatusItem } from "./status/status-item";

/** Keeps the status told of what rules out suggestions in the active document, before a key has to find out. */
export function followStanding(link: ServiceLink, statusItem: StatusItem): Disposable {
  let looks = 0;
  const look = async (): Promise<void> => {
    const mine = ++looks;
    const document = window.activeTextEditor?.document;
    let standing = document && (await standingOf(document));
    try {
      if (link.isConnected) {
        const told = await (await link.connect()).sendRequest(GetStanding, { uri: document?.uri.toString() });
        standing ??= told ?? undefined;
      }
      if (mine === looks) statusItem.update({ standing, ...(link.isConnected && { settingsProblem: undefined }) });
    } catch (error) {
      const problem = problemOf(fromResponseError(error));
      if (mine === looks)
        statusItem.update({ standing, settingsProblem: problem.code === "bad-setting" ? problem : undefined });
    }
  };
  const soon = (): void => void look();

  return Disposable.from(
    link.onDidDeliverSettings(soon),
    window.onDidChangeActiveTextEditor(soon),
    // Changing a document's language opens it again, and what is saved may be an ignore file.
    workspace.onDidOpenTextDocument((document) => document === window.activeTextEditor?.document && soon()),
    workspace.onDidSaveTextDocument(soon),
    workspace.onDidChangeConfiguration(
      (change) => ["editor", "files"].some((part) => change.affectsConfiguration(part)) && soon(),
    ),
    statusItem.onDidDoubtStanding(soon),
  );
}
