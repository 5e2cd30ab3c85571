import { Disposable, type TextDocument, window, workspace } from "vscode";
import { problemOf } from "../../service/base/errors";
import { GetStanding } from "../../service/protocol/completion";
import { fromResponseError } from "../../service/protocol/messages";
import type { ServiceLink } from "../connection/service-link";
import { restrictionOf } from "../editor/editable";
import type { StatusItem } from "./status-item";
import type { Situation } from "./status-view";

/** Shows in the status bar why the active document gets no suggestions, before the user types and wonders. */
export function followRestriction(link: ServiceLink, statusItem: StatusItem): Disposable {
  let latestCheck = 0;
  const check = async (): Promise<void> => {
    const thisCheck = ++latestCheck;
    const findings = await findRestriction(link, usersDocument());
    if (thisCheck === latestCheck) statusItem.update(findings);
  };
  const recheck = (): void => void check();

  return Disposable.from(
    link.onDidDeliverSettings(recheck),
    window.onDidChangeActiveTextEditor(recheck),
    // Changing a document's language opens it again.
    workspace.onDidOpenTextDocument((document) => {
      if (document === window.activeTextEditor?.document) recheck();
    }),
    // The saved file may be an ignore file.
    workspace.onDidSaveTextDocument(recheck),
    workspace.onDidChangeConfiguration((change) => {
      if (change.affectsConfiguration("editor") || change.affectsConfiguration("files")) recheck();
    }),
    statusItem.onDidOutdateRestriction(recheck),
  );
}

/** Our own previews and proposals are read-only too, but the bar should not report that as an obstacle. */
function usersDocument(): TextDocument | undefined {
  const document = window.activeTextEditor?.document;
  return document?.uri.scheme.startsWith("pilotlight-") ? undefined : document;
}

/** The editor's own reason comes before the service's. Asking the service also shows whether the settings are valid. */
async function findRestriction(link: ServiceLink, document: TextDocument | undefined): Promise<Partial<Situation>> {
  const restriction = document && (await restrictionOf(document));
  if (!link.isConnected) return { restriction };
  try {
    const declined = await (await link.connect()).sendRequest(GetStanding, { uri: document?.uri.toString() });
    return { restriction: restriction ?? declined ?? undefined, settingsProblem: undefined };
  } catch (error) {
    const problem = problemOf(fromResponseError(error));
    return { restriction, settingsProblem: problem.code === "bad-setting" ? problem : undefined };
  }
}
