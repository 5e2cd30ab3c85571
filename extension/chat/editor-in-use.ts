import { languages, Range, type TextEditor, window } from "vscode";
import { PilotlightError } from "../../service/base/errors";
import { EDITABLE } from "../editor/editable";

/** The active editor, or the first visible one if the active one is not editable, as our previews are not. */
export function editorInUse(): TextEditor | undefined {
  return [window.activeTextEditor, ...window.visibleTextEditors].find(
    (editor) => editor && languages.match(EDITABLE, editor.document) > 0,
  );
}

export function requireEditor(): TextEditor {
  const editor = editorInUse();
  if (editor) return editor;
  throw new PilotlightError("bad-argument", { problem: "No file is open.", remedy: "Open one, and try again." });
}

/** Whole lines. With no selection, the cursor's. */
export function selectedLines({ document, selection: { start, end, isSingleLine } }: TextEditor): Range {
  const last = end.character === 0 && !isSingleLine ? end.line - 1 : end.line;
  return new Range(start.with({ character: 0 }), document.lineAt(last).range.end);
}
