import { ConfigurationTarget, type TextDocument, window, workspace } from "vscode";
import { GetStanding } from "../../service/protocol/completion";
import { inform } from "../editor/notices";
import type { ServiceLink } from "../connection/service-link";
import { inspect } from "../settings/editor-settings";

const LIST = "completion.disabledLanguages";
const SWITCH = "completion.enabled";

/** Undoes whatever has turned the language off, or else turns it off. It reports what is then in force. */
export async function toggleLanguage(link: ServiceLink): Promise<void> {
  const document = window.activeTextEditor?.document;
  if (!document) return void inform("Open a file in that language first.");
  // So that the list has whatever settings.json has.
  await link.applySettings();
  const { languageId } = document;
  const wasOff = await turnOn(document);
  if (!wasOff)
    await update(document, LIST, [...listOf(inspect(LIST).globalValue), languageId], ConfigurationTarget.Global);

  await link.applySettings();
  const restriction =
    wasOff && (await (await link.connect()).sendRequest(GetStanding, { uri: document.uri.toString() }));
  const obstacle = link.isSnoozed
    ? "They are snoozed."
    : restriction && restriction.code !== "quiet" && restriction.reason;
  const rest = wasOff && obstacle ? ` This file still gets none: ${obstacle}` : "";
  void inform(`Suggestions are ${wasOff ? "on" : "off"} for ${languageId}.${rest}`);
}

/** Resolves to whether anything had turned it off. */
async function turnOn(document: TextDocument): Promise<boolean> {
  const { Global, Workspace, WorkspaceFolder } = ConfigurationTarget;
  const isThis = (language: unknown): boolean => String(language).toLowerCase() === document.languageId.toLowerCase();
  const [lists, switches] = [inspect(LIST), inspect(SWITCH, document)];
  const listed = (
    [
      [Global, lists.globalValue],
      [Workspace, lists.workspaceValue],
    ] as const
  ).filter(([, list]) => listOf(list).some(isThis));
  const narrowest = (
    [
      [WorkspaceFolder, switches.workspaceFolderLanguageValue],
      [Workspace, switches.workspaceLanguageValue],
      [Global, switches.globalLanguageValue],
    ] as const
  ).find(([, value]) => value !== undefined);
  const isSwitchedOff = workspace.getConfiguration("pilotlight", document).get(SWITCH) === false;

  for (const [target, list] of listed)
    await update(
      document,
      LIST,
      listOf(list).filter((each) => !isThis(each)),
      target,
    );
  // A language's own switch outranks the general one.
  if (isSwitchedOff) await update(document, SWITCH, true, narrowest?.[0] ?? Global);
  return listed.length > 0 || isSwitchedOff;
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
