import { ConfigurationTarget, type TextDocument, window, workspace } from "vscode";
import { GetStanding } from "../../service/protocol/completion";
import type { ServiceLink } from "../connection/service-link";
import { inform } from "../editor/notices";
import { inspect } from "../settings/editor-settings";

const LIST = "completion.disabledLanguages";
const SWITCH = "completion.enabled";

/** Undoes whatever has turned the language off, or else turns it off. It reports what is then in force. */
export async function toggleLanguage(link: ServiceLink): Promise<void> {
  const document = window.activeTextEditor?.document;
  if (!document) return void inform("Open a file in that language first.");
  // First take in any change to the list that was made in settings.json.
  await link.applySettings();
  const { languageId } = document;
  const wasOff = await turnOn(document);
  if (!wasOff)
    await update(document, LIST, [...listOf(inspect(LIST).globalValue), languageId], ConfigurationTarget.Global);

  await link.applySettings();
  const obstacle = wasOff ? await remainingObstacle(link, document) : undefined;
  const rest = obstacle ? ` This file still gets none: ${obstacle}` : "";
  void inform(`Suggestions are ${wasOff ? "on" : "off"} for ${languageId}.${rest}`);
}

async function remainingObstacle(link: ServiceLink, { uri }: TextDocument): Promise<string | undefined> {
  if (link.isSnoozed) return "They are snoozed.";
  const declined = await (await link.connect()).sendRequest(GetStanding, { uri: uri.toString() });
  // "quiet" means that suggestions come on request, which is no obstacle.
  return declined?.code === "quiet" ? undefined : declined?.reason;
}

/** Resolves to whether anything had turned it off. */
async function turnOn(document: TextDocument): Promise<boolean> {
  const { Global, Workspace, WorkspaceFolder } = ConfigurationTarget;
  const isThis = (language: unknown): boolean => String(language).toLowerCase() === document.languageId.toLowerCase();
  const lists = inspect(LIST);
  const listsThatNameIt = [
    { target: Global, languages: listOf(lists.globalValue) },
    { target: Workspace, languages: listOf(lists.workspaceValue) },
  ].filter(({ languages }) => languages.some(isThis));
  const switches = inspect(SWITCH, document);
  const narrowestSwitch = [
    { target: WorkspaceFolder, value: switches.workspaceFolderLanguageValue },
    { target: Workspace, value: switches.workspaceLanguageValue },
    { target: Global, value: switches.globalLanguageValue },
  ].find(({ value }) => value !== undefined);
  const isSwitchedOff = workspace.getConfiguration("pilotlight", document).get(SWITCH) === false;

  for (const { target, languages } of listsThatNameIt) {
    const others = languages.filter((language) => !isThis(language));
    await update(document, LIST, others, target);
  }
  // A language's own switch outranks the general one.
  if (isSwitchedOff) await update(document, SWITCH, true, narrowestSwitch?.target ?? Global);
  return listsThatNameIt.length > 0 || isSwitchedOff;
}

function update(document: TextDocument, key: string, value: unknown, target: ConfigurationTarget): Thenable<void> {
  const isForLanguage = key === SWITCH;
  return workspace
    .getConfiguration("pilotlight", isForLanguage ? document : null)
    .update(key, value, target, isForLanguage);
}

function listOf(value: unknown): unknown[] {
  return Array.isArray(value) ? value : [];
}
