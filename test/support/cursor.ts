import { TextDocument } from "vscode-languageserver-textdocument";
import { excerptAt } from "../../service/completion/excerpt";
import { prepareRequest } from "../../service/completion/request";
import { parseSettings } from "../../service/protocol/settings";

/** A document from text that marks its cursor with ▮. */
export function documentAt(marked, uri = "file:///project/main.py") {
  const document = TextDocument.create(uri, "", 0, marked.replace("▮", ""));
  return { document, position: document.positionAt(marked.indexOf("▮")) };
}

export function excerptOf(marked) {
  const { document, position } = documentAt(marked);
  return excerptAt(document, position);
}

export function requestAt(marked, settings = {}, uri = undefined, selected = undefined) {
  const name = { repository: "project", path: "main.py" };
  return prepareRequest({ client: 0, ...documentAt(marked, uri), name, selected }, parseSettings(settings, "a test"));
}

/** The document after accepting the first item, or null if there is none. */
export function accept(marked, [item]) {
  return item
    ? TextDocument.applyEdits(documentAt(marked).document, [{ range: item.range, newText: item.insertText }])
    : null;
}
