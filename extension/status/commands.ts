// The status bar's menu, and the commands for finding and fixing what is wrong.
import { commands, type Disposable, languages, ProgressLocation, type SecretStorage, Uri, window } from "vscode";
import type { Home } from "../../service/base/home";
import { Resume, Stop, TryAgain, Wake } from "../../service/protocol/messages";
import { askForServerKey, keysFor, originsOf } from "../connection/server-keys";
import type { ServiceLink } from "../connection/service-link";
import { inEditorTerms } from "../editor/editor-terms";
import { warn } from "../editor/notices";
import { pickAndRun, section } from "../editor/picks";
import type { Previews } from "../editor/previews";
import { registerCommands } from "../editor/register-commands";
import type { ModelsCli } from "../models/cli";
import type { SettingsSender } from "../settings/settings-sender";
import { menuOf } from "./menu";
import type { StatusItem } from "./status-item";
import { type Situation, viewOf } from "./status-view";

export interface StatusCommandParts {
  secrets: SecretStorage;
  home: Home;
  link: ServiceLink;
  statusItem: StatusItem;
  settings: SettingsSender;
  cli: ModelsCli;
  previews: Previews;
}

export function registerStatusCommands(parts: StatusCommandParts): Disposable {
  const { secrets, home, link, statusItem, settings } = parts;
  return registerCommands({
    "pilotlight.showMenu": () => showMenu(statusItem.situation),
    "pilotlight.tryAgain": () => tryAgain(link, statusItem),
    "pilotlight.settleSettings": async () => settings.askAgain(await link.connect()),
    "pilotlight.setServerKey": async () => askForServerKey(secrets, await link.connect()),
    "pilotlight.doctor": () => checkSetUp(parts),
    "pilotlight.showLog": () => showLog(home),
    "pilotlight.stopService": async () => (await link.connect()).sendRequest(Stop),
  });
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
  // After the GPU has failed, the service waits before it tries it again. `Resume` ends that wait.
  if (status.cardProblem && status.leases.length === 0) {
    await client.sendRequest(Resume);
    status = await client.sendRequest(Wake);
  }
  const { canTryAgain, tooltip } = viewOf({ ...statusItem.situation, status });
  if (canTryAgain) void warn(`It failed again. ${tooltip}`);
}

async function checkSetUp({ secrets, statusItem, cli, previews }: StatusCommandParts): Promise<void> {
  const { lastStatus } = statusItem.situation;
  const keys = await keysFor(lastStatus ? originsOf(lastStatus) : [], secrets);
  const progress = { location: ProgressLocation.Window, title: "Checking the set-up" };
  const findings = await window.withProgress(progress, () => cli.doctor(keys));
  await previews.show("Pilotlight's set-up", inEditorTerms(findings));
}

async function showLog(home: Home): Promise<void> {
  const { document } = await window.showTextDocument(Uri.file(home.log));
  await languages.setTextDocumentLanguage(document, "pilotlight-log");
}
