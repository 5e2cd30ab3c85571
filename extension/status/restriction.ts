import { Disposable, window, workspace } from "vscode";
import { GetStanding } from "../../service/protocol/completion";
import { problemOf } from "../../service/base/errors";
import { fromResponseError } from "../../service/protocol/messages";
import { restrictionOf } from "../editor/editable";
import type { ServiceLink } from "../connection/service-link";
import type { StatusItem } from "./status-item";

/** Keeps the status told of what rules out suggestions in the active document, before a key has to find out. */
export function followRestriction(link: ServiceLink, statusItem: StatusItem): Disposable {
  let looks = 0;
  const look = async (): Promise<void> => {
    const mine = ++looks;
    const document = window.activeTextEditor?.document;
    let restriction = document && (await restrictionOf(document));
    try {
      if (link.isConnected) {
        const told = await (await link.connect()).sendRequest(GetStanding, { uri: document?.uri.toString() });
        restriction ??= told ?? undefined;
      }
      if (mine === looks) statusItem.update({ restriction, ...(link.isConnected && { settingsProblem: undefined }) });
    } catch (error) {
      const problem = problemOf(fromResponseError(error));
      if (mine === looks)
        statusItem.update({ restriction, settingsProblem: problem.code === "bad-setting" ? problem : undefined });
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
    statusItem.onDidOutdateRestriction(soon),
  );
}
