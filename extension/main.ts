import { commands, env, type ExtensionContext, ExtensionKind, Uri, window, workspace } from "vscode";
import { findHome } from "../service/protocol/home";
import { registerChat } from "./chat";
import { registerCommands } from "./commands";
import { registerCompletionCommands } from "./completion";
import { Suggester } from "./completion/suggester";
import { Tally } from "./completion/tally";
import { isEditable } from "./editable";
import { lendToRunningWork } from "./lending";
import { registerModelCommands } from "./models";
import { ModelsCli } from "./models/cli";
import { reportPresence } from "./presence";
import { Previews } from "./previews";
import { ServiceLink } from "./service-link";
import { refreshShellCommand } from "./shell-command";
import { StatusItem } from "./status-item";
import { watchWindow } from "./window-watchdog";

/** Returns at once: the service is joined in the background, and no model loads until the user starts editing. */
export function activate(context: ExtensionContext): void {
  const home = findHome();
  const distFolder = context.asAbsolutePath("dist");
  const statusItem = new StatusItem();
  const output = window.createOutputChannel("Pilotlight", { log: true });
  const tally = new Tally(context.globalState);
  const link = new ServiceLink({ home, distFolder, statusItem, suggester: new Suggester(statusItem, tally), output });
  const cli = new ModelsCli(context);
  const previews = new Previews("pilotlight-preview");
  const assets = Uri.joinPath(context.extensionUri, "dist", "webview");
  const runsOnRemote = context.extension.extensionKind === ExtensionKind.Workspace && env.remoteName !== undefined;

  context.subscriptions.push(
    { dispose: () => link.disconnect() },
    statusItem,
    output,
    cli,
    previews,
    registerCommands({ context, home, link, statusItem }),
    registerCompletionCommands({ link, previews, tally }),
    registerModelCommands({ context, cli, previews, link, statusItem, runsOnRemote }),
    registerChat(home, { assets, cli, previews, link, statusItem }),
    reportPresence(link),
    workspace.onDidChangeConfiguration((change) => {
      if (change.affectsConfiguration("pilotlight")) void link.applySettings();
    }),
    window.onDidChangeActiveTextEditor(() => statusItem.update({ declined: undefined })),
    workspace.onDidChangeTextDocument(({ document, contentChanges }) => {
      const isTyping = contentChanges.length > 0 && document === window.activeTextEditor?.document;
      if (link.isConnected || !isTyping || !isEditable(document)) return;
      // A key that comes before the service does is too early to be answered.
      void link.attempt(async () =>
        commands.executeCommand("editor.action.inlineSuggest.trigger", { explicit: false }),
      );
    }),
  );
  if (runsOnRemote) context.subscriptions.push(watchWindow(() => link.disconnect()));
  // Work on another machine does not need this one's card.
  if (runsOnRemote || !env.remoteName) context.subscriptions.push(lendToRunningWork(link));
  refreshShellCommand(context).catch((error: unknown) =>
    output.warn(`The shell command is out of date: ${String(error)}`),
  );
  void link.attempt(() => Promise.resolve());
}
