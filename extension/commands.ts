import { commands, Disposable, type ExtensionContext, languages, ProgressLocation, Uri, window } from "vscode";
import { describeHolders } from "../service/client/wording";
import type { Home } from "../service/base/home";
import {
  LendUntilResumed,
  Resume,
  ResumeAll,
  serverUrlsOf,
  Sleep,
  Stop,
  TryAgain,
  Wake,
} from "../service/protocol/messages";
import { inEditorTerms } from "./editor-terms";
import type { ModelsCli } from "./models/cli";
import { inform, warn } from "./notices";
import type { Previews } from "./previews";
import { registerAll } from "./register";
import { Remembered, workspaceAddress } from "./remembered";
import { askForServerKey, keysFor, originsOf } from "./server-keys";
import type { ServiceLink } from "./service-link";
import type { SettingsCourier } from "./settings-courier";
import { installShellCommand } from "./shell-command";
import { Snooze } from "./snooze";
import type { StatusItem } from "./status-item";
import { type Situation, viewOf } from "./status-view";

const SETTLE = "pilotlight.settleSettings";

export interface CommandParts {
  context: ExtensionContext;
  home: Home;
  link: ServiceLink;
  statusItem: StatusItem;
  settings: SettingsCourier;
  cli: ModelsCli;
  previews: Previews;
}

function menuFor(situation: Situation): { label: string; command: string; argument?: string }[] {
  const { status, isSnoozed, differences = [] } = situation;
  const hasConflict = differences.some(({ kind }) => kind === "conflict");
  const canResume = isSnoozed === true || Boolean(status?.leases.length) || Boolean(status?.cardProblem);
  return [
    ...(viewOf(situation).canTryAgain ? [{ label: "$(refresh) Try Again", command: "pilotlight.tryAgain" }] : []),
    ...(hasConflict ? [{ label: "$(warning) Settle the Settings That Disagree", command: SETTLE }] : []),
    ...(canResume ? [{ label: "$(debug-continue) Resume", command: "pilotlight.resume" }] : []),
    ...(status && serverUrlsOf(status).length > 0
      ? [{ label: "$(key) Set Team Server Key", command: "pilotlight.setServerKey" }]
      : []),
    ...(status?.state === "no-model" && !status.server
      ? [{ label: "$(rocket) Set Up", command: "pilotlight.setUp" }]
      : []),
    { label: "$(comment-discussion) Open Chat", command: "pilotlight.openChat" },
    { label: "$(sparkle) Choose the Completion Model", command: "pilotlight.chooseCompletionModel" },
    { label: "$(comment) Choose the Chat Model", command: "pilotlight.chooseChatModel" },
    { label: "$(cloud-download) Download a Model", command: "pilotlight.downloadModel" },
    { label: "$(debug-pause) Free GPU Now", command: "pilotlight.sleep" },
    { label: "$(export) Lend GPU Until Resumed", command: "pilotlight.lend" },
    { label: "$(flame) Wake", command: "pilotlight.wake" },
    { label: "$(bell-slash) Snooze Suggestions", command: "pilotlight.snooze" },
    { label: "$(code) Turn Suggestions On or Off for This Language", command: "pilotlight.toggleLanguage" },
    { label: "$(question) Why No Suggestion Here?", command: "pilotlight.whyNoSuggestion" },
    { label: "$(gear) Settings", command: "workbench.action.openSettings", argument: "@ext:pilotlight.pilotlight" },
    { label: "$(output) Show Service Log", command: "pilotlight.showLog" },
  ];
}

export function registerCommands({
  context,
  home,
  link,
  statusItem,
  settings,
  cli,
  previews,
}: CommandParts): Disposable {
  const snooze = new Snooze(
    new Remembered(context, "snoozed-until", workspaceAddress()),
    (isSnoozed) => void link.setSnoozed(isSnoozed),
  );
  const registered = registerAll({
    "pilotlight.sleep": async () => (await link.connect()).sendRequest(Sleep, { tier: "released" }),
    "pilotlight.wake": async () => (await link.connect()).sendRequest(Wake),
    "pilotlight.lend": async () => (await link.connect()).sendRequest(LendUntilResumed),
    "pilotlight.tryAgain": () => tryAgain(link, statusItem),
    "pilotlight.stopService": async () => (await link.connect()).sendRequest(Stop),
    "pilotlight.doctor": async () => {
      const { lastStatus } = statusItem.situation;
      const keys = await keysFor(lastStatus ? originsOf(lastStatus) : [], context.secrets);
      const progress = { location: ProgressLocation.Window, title: "Checking the set-up" };
      await previews.show(
        "Pilotlight's set-up",
        inEditorTerms(await window.withProgress(progress, () => cli.doctor(keys))),
      );
    },
    [SETTLE]: async () => settings.askAgain(await link.connect()),
    "pilotlight.resume": async () => {
      await snooze.end();
      await resume(link);
    },
    "pilotlight.snooze": () => snooze.ask(),
    "pilotlight.setServerKey": async () => askForServerKey(context.secrets, await link.connect()),
    "pilotlight.installShellCommand": () => installShellCommand(context),
    "pilotlight.showLog": async () => {
      const { document } = await window.showTextDocument(Uri.file(home.log));
      await languages.setTextDocumentLanguage(document, "pilotlight-log");
    },
    "pilotlight.showMenu": async () => {
      const { situation } = statusItem;
      const choice = await window.showQuickPick(menuFor(situation), {
        title: viewOf(situation).tooltip.split("\n")[0],
      });
      if (choice) await commands.executeCommand(choice.command, choice.argument);
    },
  });
  return Disposable.from(snooze, registered);
}

async function tryAgain(link: ServiceLink, statusItem: StatusItem): Promise<void> {
  await link.applySettings();
  const client = await link.connect();
  let status = await statusItem.whileWorking(client.sendRequest(TryAgain));
  // The card's own back-off ends as when the user resumes.
  if (status.cardProblem && status.leases.length === 0)
    status = await client.sendRequest(Resume).then(() => client.sendRequest(Wake));
  const { canTryAgain, tooltip } = viewOf({ ...statusItem.situation, status });
  if (canTryAgain) void warn(`It failed again. ${tooltip}`);
}

async function resume(link: ServiceLink): Promise<void> {
  const { leases = [] } = (await link.attempt((client) => client.sendRequest(Resume))) ?? {};
  if (leases.length === 0) return;
  const text = `The GPU is still lent ${describeHolders(leases)}, until that ends.`;
  void inform(text, "Take It Back Now").then(
    (choice) => choice && link.attempt((client) => client.sendRequest(ResumeAll)),
  );
}
