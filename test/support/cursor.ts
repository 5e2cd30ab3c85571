import { TextDocument } from "vscode-languageserver-textdocument";
import { Document } from "../../service/workspace/document";
import { excerptAt } from "../../service/completion/excerpt";
import { prepareRequest } from "../../service/completion/request";
import { languageOf } from "../../service/syntax/languages";
import { parseSettings } from "../../service/protocol/settings";

const reference = (marked) => TextDocument.create("", "", 0, marked.replace("▮", ""));

/** A document from text that marks its cursor with ▮. */
export function placeAt(marked, uri = "file:///project/main.py") {
  const document = Document.create(uri, "", marked.replace("▮", ""));
  return {
    client: 0,
    document,
    position: reference(marked).positionAt(marked.indexOf("▮")),
    isManual: false,
    mayQuote: async () => true,
    name: { repository: "project", path: "main.py" },
    syntax: { language: languageOf(document) },
  };
}

export function excerptOf(marked) {
  const { document, position } = placeAt(marked);
  return excerptAt(document, position);
}

/** Unless `settings` say otherwise, every guess is shown and there are no alternatives. */
export function requestAt(marked, settings = {}, { uri, ...place } = {}) {
  const values = { "completion.minConfidence": 0, "completion.alternatives": 0, ...settings };
  return prepareRequest({ ...placeAt(marked, uri), ...place }, { settings: parseSettings(values, "a test") });
}

/** The document after accepting the first item, or null if there is none. */
export function accept(marked, [item]) {
  return item ? TextDocument.applyEdits(reference(marked), [{ range: item.range, newText: item.insertText }]) : null;
}
