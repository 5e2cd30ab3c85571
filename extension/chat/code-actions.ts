// What the buttons on a code block do, and "Edit Selection", which ends in the same diff.
import { randomUUID } from "node:crypto";
import { env, ProgressLocation, Range, SnippetString, type TextEditor, window } from "vscode";
import { PilotlightError } from "../../service/protocol/errors";
import type { CodeAction } from "../../service/protocol/panel";
import { inform } from "../notices";
import { mergeSnippet, replaceWithSnippet } from "./apply/merge";
import { signalOf } from "./ask";
import { type Attachments, editorInUse } from "./attachments";
import type { Change, Proposals } from "./proposals";
import type { Ask } from "./session";
import { nameOf, selectionSource } from "./sources";
import { withSecretsBack } from "./unmask";

const EDITOR_PROMPT = "You edit code. Reply with only the complete new version of the code, in one fenced block.";

export function requireEditor(): TextEditor {
  const editor = editorInUse();
  if (editor) return editor;
  throw new PilotlightError("bad-argument", { problem: "No file is open.", remedy: "Open one, and try again." });
}

export async function actOnCode(action: CodeAction, code: string, proposals: Proposals): Promise<void> {
  if (action === "copy") return env.clipboard.writeText(code);
  const editor = requireEditor();
  if (action === "insert") return insert(editor, code);

  const { document, selection } = editor;
  // The selection settles which of two like places is meant.
  const inSelection = selection.isEmpty ? undefined : changeTo(editor, (selected) => mergeSnippet(selected, code));
  if (
    await proposals.propose(document, (text) =>
      text.trim() === "" ? code : (mergeSnippet(text, code) ?? inSelection?.(text)),
    )
  )
    return;
  const button = selection.isEmpty ? "Insert at Cursor" : "Replace Selection";
  if (await inform(`That code matches no one place in ${nameOf(document.uri)}.`, button)) await insert(editor, code);
}

async function insert({ document, selection, viewColumn }: TextEditor, given: string): Promise<void> {
  // Beside the cursor a mask is a blank to fill in. Over a selection it could take a credential's place.
  const code = selection.isEmpty ? given : withSecretsBack(given, document.getText());
  const editor = await window.showTextDocument(document, { viewColumn, selection });
  // As a snippet, so that the editor indents it. `appendText` keeps its dollar signs from meaning anything.
  await editor.insertSnippet(new SnippetString().appendText(code.replace(/\n$/, "")));
}

export async function editSelection(ask: Ask, attachments: Attachments, proposals: Proposals): Promise<void> {
  const editor = requireEditor();
  const { document } = editor;
  const source = selectionSource(document, selectedLines(editor));
  const { attachments: selection } = await attachments.insistOn(source);
  let code = "";
  const change = changeTo(editor, (selected, text) => replaceWithSnippet(selected, code, text));
  const text = await window.showInputBox({ title: `Edit ${source.label}`, placeHolder: "What should change?" });
  if (!text?.trim()) return;

  const options = { location: ProgressLocation.Notification, title: "Pilotlight is editing", cancellable: true };
  const params = {
    id: randomUUID(),
    system: EDITOR_PROMPT,
    messages: [{ role: "user" as const, text, attachments: selection }],
  };
  const answer = await window.withProgress(options, (_, token) => ask(params, signalOf(token), () => undefined));
  if (answer.ending === "stopped") return;
  // Half an edit would delete the other half.
  if (answer.ending === "limit" || answer.report?.shortened.length) {
    throw new PilotlightError("request-too-large", {
      problem: "The edit did not fit the model's limits.",
      remedy: 'Select less, or raise "chat.maxTokens".',
    });
  }
  const fenced = /^(`{3,}).*\n([^]*?)^\1/m.exec(answer.text)?.[2];
  if (fenced === undefined && mergeSnippet(selection[0]?.text ?? "", answer.text) === undefined)
    return void inform(`The model answered with no code: ${answer.text.slice(0, 300)}`);
  code = fenced ?? answer.text;
  if (code.trim() === "" || !(await proposals.propose(document, change))) {
    void inform("The model's answer does not fit the selection, or the selection has changed. Try again.");
  }
}

/** Whole lines. With no selection, the cursor's. */
export function selectedLines({ document, selection: { start, end, isSingleLine } }: TextEditor): Range {
  const last = end.character === 0 && !isSingleLine ? end.line - 1 : end.line;
  return new Range(start.with({ character: 0 }), document.lineAt(last).range.end);
}

/** A change to the lines that are selected now. It follows them if they move, and lapses if they change. */
function changeTo(editor: TextEditor, rewrite: (selected: string, text: string) => string | undefined): Change {
  const range = selectedLines(editor);
  const [selected, offset] = [editor.document.getText(range), editor.document.offsetAt(range.start)];
  return (text) => {
    const isUnique = text.indexOf(selected) === text.lastIndexOf(selected);
    const start = text.startsWith(selected, offset) ? offset : isUnique ? text.indexOf(selected) : -1;
    const rewritten = start < 0 ? undefined : rewrite(selected, text);
    return rewritten === undefined ? undefined : text.slice(0, start) + rewritten + text.slice(start + selected.length);
  };
}
