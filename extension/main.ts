import { commands, env, type ExtensionContext, ExtensionKind, languages, UIKind, Uri, window } from "vscode";
import { findHome } from "../service/base/home";
import { registerChat } from "./chat";
import { registerCommitMessages } from "./commit-message";
import { registerCompletionCommands } from "./completion";
import { Snooze } from "./completion/snooze";
import { Suggester } from "./completion/suggester";
import { SuggestionCounts } from "./completion/suggestion-counts";
import { ServiceLink } from "./connection/service-link";
import { watchWindow } from "./connection/window-watchdog";
import { EDITABLE } from "./editor/editable";
import { Previews } from "./editor/previews";
import { registerCommands } from "./editor/register-commands";
import { registerGpuCommands } from "./gpu/commands";
import { lendToRunningWork } from "./gpu/lending";
import { reportPresence } from "./gpu/presence";
import { registerModelCommands } from "./models";
import { ModelsCli } from "./models/cli";
import { registerServing } from "./models/serving";
import { registerNextEdits } from "./next-edit";
import { followSettings } from "./settings/follow-settings";
import { SettingsSender } from "./settings/settings-sender";
import { installShellCommand, refreshShellCommand } from "./shell/shell-command";
import { registerStatusCommands } from "./status/commands";
import { followRestriction } from "./status/restriction";
import { StatusItem } from "./status/status-item";
import { StoredValue, workspaceAddress } from "./storage/stored-value";

/** Returns at once: the service is joined in the background, and no model loads until the user starts editing. */
export function activate(context: ExtensionContext): void {
  const { secrets } = context;
  const home = findHome();
  const distFolder = context.asAbsolutePath("dist");
  const statusItem = new StatusItem();
  const output = window.createOutputChannel("Pilotlight", { log: true });
  const counts = new SuggestionCounts(context.globalState);
  const runsOnRemote = context.extension.extensionKind === ExtensionKind.Workspace && env.remoteName !== undefined;
  const isOnAnotherMachine = runsOnRemote && env.uiKind === UIKind.Desktop;
  const deliverAgain = (): void => link.redeliverSettings();
  const settings = new SettingsSender({ context, home, statusItem, isOnAnotherMachine, deliverAgain });
  const link = new ServiceLink({ home, distFolder, statusItem, output, secrets, settings });
  const cli = new ModelsCli(context, () => void link.applySettings());
  const suggester = new Suggester(link, statusItem, counts);
  const previews = new Previews("pilotlight-preview");
  const assets = Uri.joinPath(context.extensionUri, "dist", "webview");
  const snoozedUntil = new StoredValue<number>(context, "snoozed-until", workspaceAddress());
  const snooze = new Snooze(snoozedUntil, (isSnoozed) => void link.setSnoozed(isSnoozed));

  context.subscriptions.push(
    { dispose: () => link.disconnect() },
    statusItem,
    output,
    cli,
    previews,
    snooze,
    registerStatusCommands({ secrets, home, link, statusItem, settings, cli, previews }),
    registerGpuCommands(link, snooze),
    registerCommands({ "pilotlight.installShellCommand": () => installShellCommand(context) }),
    languages.registerInlineCompletionItemProvider(EDITABLE, suggester),
    registerCompletionCommands({ link, previews, counts, suggester, snooze }),
    registerNextEdits(link, statusItem),
    registerModelCommands({ context, cli, previews, link, statusItem, runsOnRemote }),
    registerServing(context.asAbsolutePath("dist/cli.js")),
    registerChat(home, { context, assets, cli, previews, link, statusItem }),
    registerCommitMessages(link, statusItem),
    reportPresence(link),
    followSettings(link, statusItem),
    followRestriction(link, statusItem),
  );
  if (runsOnRemote) context.subscriptions.push(watchWindow(pingWindow, link));
  // Tasks that run on another machine do not need this one's GPU. WSL shares it.
  const tasksShareOurGpu = runsOnRemote || !env.remoteName || env.remoteName === "wsl";
  if (tasksShareOurGpu) context.subscriptions.push(lendToRunningWork(link));
  refreshShellCommand(context).catch((error: unknown) =>
    output.warn(`The shell command is out of date: ${String(error)}`),
  );
  void link.join();
}

/** Any command will do, as long as the window has to answer it. */
function pingWindow(): Thenable<unknown> {
  return commands.executeCommand("setContext", "pilotlight.active", true);
}
