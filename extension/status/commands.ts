import { commands, Disposable, type ExtensionContext, languages, ProgressLocation, Uri, window } from "vscode";
import { describeHolders } from "../../service/client/wording";
import type { Home } from "../../service/base/home";
import { LendUntilResumed, Resume, ResumeAll, Sleep, Stop, TryAgain, Wake } from "../../service/protocol/messages";
import { inEditorTerms } from "../editor/editor-terms";
import type { ModelsCli } from "../models/cli";
import { inform, warn } from "../editor/notices";
import { pickAndRun, section } from "../editor/picks";
import type { Previews } from "../editor/previews";
import { registerCommands } from "../editor/register-commands";
import { StoredValue, workspaceAddress } from "../storage/stored-value";
import { askForServerKey, keysFor, originsOf } from "../connection/server-keys";
import type { ServiceLink } from "../connection/service-link";
import type { SettingsSender } from "../settings/settings-sender";
import { installShellCommand } from "../shell/shell-command";
import { Snooze } from "../completion/snooze";
import type { StatusItem } from "./status-item";
import { menuOf } from "./menu";
import { type Situation, viewOf } from "./status-view";

export interface CommandParts {
  context: ExtensionContext;
  home: Home;
  link: ServiceLink;
  statusItem: StatusItem;
  settings: SettingsSender;
  cli: ModelsCli;
  previews: Previews;
}

export function registerStatusCommands({
  context,
  home,
  link,
  statusItem,
  settings,
  cli,
  previews,
}: CommandParts): Disposable {
  const snooze = new Snooze(
    new StoredValue(context, "snoozed-until", workspaceAddress()),
    (isSnoozed) => void link.setSnoozed(isSnoozed),
  );
  const registered = registerCommands({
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
    "pilotlight.settleSettings": async () => settings.askAgain(await link.connect()),
    "pilotlight.resume": async () => {
      await snooze.end();
      await resume(link);
    },
    "pilotlight.snooze": () => snooze.askHowLong(),
    "pilotlight.setServerKey": async () => askForServerKey(context.secrets, await link.connect()),
    "pilotlight.installShellCommand": () => installShellCommand(context),
    "pilotlight.showLog": async () => {
      const { document } = await window.showTextDocument(Uri.file(home.log));
      await languages.setTextDocumentLanguage(document, "pilotlight-log");
    },
    "pilotlight.showMenu": () => showMenu(statusItem.situation),
  });
  return Disposable.from(snooze, registered);
}

function showMenu(situation: Situation): Promise<void> {
  const picks = menuOf(situation, window.activeTextEditor?.document.languageId).flatMap(({ title, items }) =>
    section(
      title,
      items.map(({ label, description, command, argument }) => ({
        label,
        description,
        run: () => commands.executeCommand(command, argument),
      })),
    ),
  );
  return pickAndRun(viewOf(situation).summary, picks);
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
