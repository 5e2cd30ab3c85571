import { commands, env, type ExtensionContext, ExtensionKind, languages, UIKind, Uri, window, workspace } from "vscode";
import { findHome } from "../service/base/home";
import { registerChat } from "./chat";
import { registerStatusCommands } from "./status/commands";
import { registerCompletionCommands } from "./completion";
import { Suggester } from "./completion/suggester";
import { SuggestionCounts } from "./completion/suggestion-counts";
import { EDITABLE } from "./editor/editable";
import { lendToRunningWork } from "./gpu/lending";
import { registerModelCommands } from "./models";
import { ModelsCli } from "./models/cli";
import { reportPresence } from "./gpu/presence";
import { Previews } from "./editor/previews";
import { ServiceLink } from "./connection/service-link";
import { SettingsSender } from "./settings/settings-sender";
import { refreshShellCommand } from "./shell/shell-command";
import { followRestriction } from "./status/restriction";
import { StatusItem } from "./status/status-item";
import { watchWindow } from "./connection/window-watchdog";

/** Returns at once: the service is joined in the background, and no model loads until the user starts editing. */
export function activate(context: ExtensionContext): void {
  const home = findHome();
  const distFolder = context.asAbsolutePath("dist");
  const statusItem = new StatusItem();
  const output = window.createOutputChannel("Pilotlight", { log: true });
  const counts = new SuggestionCounts(context.globalState);
  const runsOnRemote = context.extension.extensionKind === ExtensionKind.Workspace && env.remoteName !== undefined;
  const isOnAnotherMachine = runsOnRemote && env.uiKind === UIKind.Desktop;
  const deliverAgain = (): void => link.redeliverSettings();
  const settings = new SettingsSender({ context, home, statusItem, isOnAnotherMachine, deliverAgain });
  const link = new ServiceLink({ home, distFolder, statusItem, output, secrets: context.secrets, settings });
  const cli = new ModelsCli(context, () => void link.applySettings());
  const suggester = new Suggester(link, statusItem, counts);
  const previews = new Previews("pilotlight-preview");
  const assets = Uri.joinPath(context.extensionUri, "dist", "webview");

  context.subscriptions.push(
    { dispose: () => link.disconnect() },
    statusItem,
    output,
    cli,
    previews,
    registerStatusCommands({ context, home, link, statusItem, settings, cli, previews }),
    languages.registerInlineCompletionItemProvider(EDITABLE, suggester),
    registerCompletionCommands({ link, previews, counts, suggester }),
    registerModelCommands({ context, cli, previews, link, statusItem, runsOnRemote }),
    registerChat(home, { assets, cli, previews, link, statusItem }),
    reportPresence(link),
    workspace.onDidChangeConfiguration((change) => {
      if (change.affectsConfiguration("pilotlight")) void link.applySettings();
    }),
    workspace.onDidChangeWorkspaceFolders(() => link.applySettings()),
    // Only the window in use asks about a conflict.
    window.onDidChangeWindowState(({ focused }) => {
      if (focused && statusItem.situation.differences?.some(({ kind }) => kind === "conflict"))
        link.redeliverSettings();
    }),
    followRestriction(link, statusItem),
  );
  if (runsOnRemote) context.subscriptions.push(watchWindow(pingWindow, link));
  // Work on another machine does not need this one's card. Work in WSL does.
  if (runsOnRemote || !env.remoteName || env.remoteName === "wsl") context.subscriptions.push(lendToRunningWork(link));
  refreshShellCommand(context).catch((error: unknown) =>
    output.warn(`The shell command is out of date: ${String(error)}`),
  );
  void link.join();
}

function pingWindow(): Thenable<unknown> {
  return commands.executeCommand("setContext", "pilotlight.active", true);
}
