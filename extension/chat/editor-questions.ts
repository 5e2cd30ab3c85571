// The questions in the editor's menu, and the quick fix.
import { CodeAction, CodeActionKind, DiagnosticSeverity, type Disposable, languages, Range } from "vscode";
import { EDITABLE } from "../editor/editable";
import { fileSource, problemsSource, selectionSource } from "./attachment-sources";
import { type Attachments, mergeContexts, type AttachedContext } from "./attachments";
import { requireEditor, selectedLines } from "./editor-in-use";
import type { PRESET_QUESTIONS } from "./guidance";

const LINES_AROUND_A_PROBLEM = 15;

/** The code that a question is about: the lines around a quick fix's `problem`, or the selection, or else the file. */
export async function subjectOf(
  question: keyof typeof PRESET_QUESTIONS,
  attachments: Attachments,
  problem?: Range,
): Promise<AttachedContext> {
  const editor = requireEditor();
  const { document, selection } = editor;
  const selected = selection.isEmpty ? undefined : selectedLines(editor);
  const range = problem ? document.validateRange(linesAround(problem)) : selected;
  const code = await attachments.readOrThrow(
    range ? selectionSource(document, range) : fileSource(document.uri, () => selection.active.line),
  );
  const problems = question === "fix" ? await attachments.read(problemsSource(document, problem ?? range)) : undefined;
  return problems?.attachments.length ? mergeContexts([code, problems]) : code;
}

function linesAround({ start, end }: Range): Range {
  const firstLine = Math.max(0, start.line - LINES_AROUND_A_PROBLEM);
  return new Range(firstLine, 0, end.line + LINES_AROUND_A_PROBLEM, Number.MAX_SAFE_INTEGER);
}

export function offerQuickFix(): Disposable {
  return languages.registerCodeActionsProvider(
    EDITABLE,
    {
      provideCodeActions(_document, _range, context) {
        const diagnostics = context.diagnostics.filter(({ severity }) => severity <= DiagnosticSeverity.Warning);
        if (diagnostics.length === 0) return [];
        const range = diagnostics.map((each) => each.range).reduce((all, each) => all.union(each));
        const action = new CodeAction("Fix with Pilotlight", CodeActionKind.QuickFix);
        action.diagnostics = diagnostics;
        action.command = { command: "pilotlight.fix", title: action.title, arguments: [range] };
        return [action];
      },
    },
    { providedCodeActionKinds: [CodeActionKind.QuickFix] },
  );
}
