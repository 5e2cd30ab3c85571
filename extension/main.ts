import { commands, env, type ExtensionContext, ExtensionKind, languages, window, workspace } from "vscode";
import { findHome } from "../service/protocol/home";
import { registerCommands } from "./commands";
import { EDITABLE, ServiceLink } from "./service-link";
import { StatusItem } from "./status-item";
import { watchWindow } from "./window-watchdog";

/** Returns at once: the service is joined in the background, and no model loads until a key asks for one. */
export function activate(context: ExtensionContext): void {
  const home = findHome();
  const distFolder = context.asAbsolutePath("dist");
  const statusItem = new StatusItem();
  const output = window.createOutputChannel("Pilotlight", { log: true });
  const link = new ServiceLink({ home, distFolder, statusItem, output });

  context.subscriptions.push(
    { dispose: () => link.disconnect() },
    statusItem,
    output,
    ...registerCommands({ home, distFolder, link, statusItem }),
    workspace.onDidChangeConfiguration((change) => {
      if (change.affectsConfiguration("pilotlight")) void link.applySettings();
    }),
    window.onDidChangeActiveTextEditor(() => statusItem.update({ declined: undefined })),
    workspace.onDidChangeTextDocument(({ document, contentChanges }) => {
      const isTyping = contentChanges.length > 0 && document === window.activeTextEditor?.document;
      if (link.isConnected || !isTyping || languages.match(EDITABLE, document) === 0) return;
      // The key that brings the service back came too early to be answered.
      void link.attempt(async () => commands.executeCommand("editor.action.inlineSuggest.trigger"));
    }),
  );
  if (env.remoteName && context.extension.extensionKind === ExtensionKind.Workspace) {
    context.subscriptions.push(watchWindow(() => link.disconnect()));
  }
  void link.attempt(() => Promise.resolve());
}
