import type { Position, Range, SelectedCompletionInfo } from "vscode-languageserver-protocol";
import type { TextDocument } from "vscode-languageserver-textdocument";
import type { Declined } from "../protocol/messages";
import type { Settings } from "../protocol/settings";
import { type Excerpt, excerptAt } from "./excerpt";
import type { FileName } from "./layouts/prompt";
import { secrecyOf } from "./secrets";

const DOCUMENT_CHARACTERS_MAX = 20_000_000;
const LINE_CHARACTERS_MAX = 2000;

export interface Place {
  client: number;
  document: TextDocument;
  position: Position;
  name: FileName;
  /** The item selected in the editor's own completion list, while that is open. */
  selected?: SelectedCompletionInfo;
}

export interface CompletionRequest {
  /** One document in one window. Each keeps its own prompt and state. */
  owner: string;
  name: FileName;
  excerpt: Excerpt;
  /** An edit that the excerpt already includes, and that the suggestion must begin with. */
  assumed: { range: Range; text: string };
  documentContains: (text: string) => boolean;
  layout: Settings["completion.layout"];
  maxTokens: number;
}

/** What rules out a suggestion anywhere in `document`, or anywhere at all. */
export function reasonNotToAsk(document: TextDocument | undefined, settings: Settings): Declined | undefined {
  if (!settings["completion.enabled"]) return { code: "disabled", reason: '"completion.enabled" is off.' };
  if (!document) return undefined;
  const text = document.getText();
  if (text.length > DOCUMENT_CHARACTERS_MAX) return tooLarge("file", DOCUMENT_CHARACTERS_MAX);
  const secrecy = secrecyOf(document.uri, text, settings["privacy.secretFiles"]);
  return secrecy ? { code: "secret-file", reason: `The model never sees this file, because ${secrecy}.` } : undefined;
}

/** Decides, without the engine, whether to ask at all, and copies what asking needs. */
export function prepareRequest(
  { client, document, position, name, selected }: Place,
  settings: Settings,
): CompletionRequest | Declined {
  const declined = reasonNotToAsk(document, settings);
  if (declined) return declined;
  const text = document.getText();
  const excerpt = excerptAt(document, position);
  if (excerpt.before.length + excerpt.after.length > LINE_CHARACTERS_MAX) return tooLarge("line", LINE_CHARACTERS_MAX);

  return {
    owner: `${client} ${document.uri}`,
    name,
    ...assume(excerpt, selected),
    documentContains: (needle) => text.includes(needle),
    layout: settings["completion.layout"],
    maxTokens: settings["completion.maxTokens"],
  };
}

/** While its list is open, an editor shows only a suggestion that extends the selected item. */
function assume(excerpt: Excerpt, selected?: SelectedCompletionInfo): Pick<CompletionRequest, "excerpt" | "assumed"> {
  const { position, before, after } = excerpt;
  if (
    selected?.range.start.line !== position.line ||
    selected.range.end.line !== position.line ||
    /[\r\n]/.test(selected.text)
  ) {
    return { excerpt, assumed: { range: { start: position, end: position }, text: "" } };
  }
  const { range, text } = selected;
  const removedBefore = position.character - range.start.character;
  return {
    excerpt: {
      ...excerpt,
      before: before.slice(0, before.length - removedBefore) + text,
      after: after.slice(Math.max(0, range.end.character - position.character)),
    },
    assumed: selected,
  };
}

function tooLarge(what: string, limit: number): Declined {
  return { code: "too-large", reason: `This ${what} has more than ${limit.toLocaleString("en")} characters.` };
}
