import { Disposable, window, workspace } from "vscode";
import type { ServiceLink } from "../connection/service-link";
import type { StatusItem } from "../status/status-item";

/** Sends the service this window's settings whenever they may have changed. */
export function followSettings(link: ServiceLink, statusItem: StatusItem): Disposable {
  return Disposable.from(
    workspace.onDidChangeConfiguration((change) => {
      if (change.affectsConfiguration("pilotlight")) void link.applySettings();
    }),
    workspace.onDidChangeWorkspaceFolders(() => link.applySettings()),
    // Only a focused window asks the user about a conflict, so one that gains the focus may have a question pending.
    window.onDidChangeWindowState(({ focused }) => {
      const hasConflict = statusItem.situation.differences?.some(({ kind }) => kind === "conflict");
      if (focused && hasConflict) link.redeliverSettings();
    }),
  );
}
