import type { Position, TextDocument } from "vscode-languageserver-textdocument";
import type { Declined } from "../protocol/messages";
import type { Settings } from "../protocol/settings";
import { type Excerpt, excerptAt } from "./excerpt";
import type { FileName } from "./layouts/prompt";
import { secrecyOf } from "./secrets";

const DOCUMENT_CHARACTERS_MAX = 20_000_000;
const LINE_CHARACTERS_MAX = 2000;

export interface CompletionRequest {
  uri: string;
  name: FileName;
  excerpt: Excerpt;
  documentContains: (text: string) => boolean;
  layout: Settings["completion.layout"];
  maxTokens: number;
}

/** Decides, without the engine, whether to ask at all, and copies what asking needs. */
export function prepareRequest(
  document: TextDocument,
  position: Position,
  name: FileName,
  settings: Settings,
): CompletionRequest | Declined {
  if (!settings["completion.enabled"]) return { code: "disabled", reason: '"completion.enabled" is off.' };

  const text = document.getText();
  if (text.length > DOCUMENT_CHARACTERS_MAX) return tooLarge("file", DOCUMENT_CHARACTERS_MAX);
  const secrecy = secrecyOf(document.uri, text, settings["privacy.secretFiles"]);
  if (secrecy) return { code: "secret-file", reason: `The model never sees this file, because ${secrecy}.` };
  const excerpt = excerptAt(document, position);
  if (excerpt.before.length + excerpt.after.length > LINE_CHARACTERS_MAX) return tooLarge("line", LINE_CHARACTERS_MAX);

  return {
    uri: document.uri,
    name,
    excerpt,
    documentContains: (needle) => text.includes(needle),
    layout: settings["completion.layout"],
    maxTokens: settings["completion.maxTokens"],
  };
}

function tooLarge(what: string, limit: number): Declined {
  return { code: "too-large", reason: `This ${what} has more than ${limit.toLocaleString("en")} characters.` };
}
