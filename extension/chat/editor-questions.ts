// The questions in the editor's menu, and the quick fix.
import { CodeAction, CodeActionKind, DiagnosticSeverity, type Disposable, languages, Range } from "vscode";
import { EDITABLE } from "../editor/editable";
import { type Attachments, mergeContexts, type AttachedContext } from "./attachments";
import { requireEditor, selectedLines } from "./editor-in-use";
import type { PRESET_QUESTIONS } from "./guidance";
import { fileSource, problemsSource, selectionSource } from "./attachment-sources";

const LINES_AROUND_A_PROBLEM = 15;

/** The selection or else the file. A quick fix gives the `problem`'s place instead. */
export async function subjectOf(
  question: keyof typeof PRESET_QUESTIONS,
  attachments: Attachments,
  problem?: Range,
): Promise<AttachedContext> {
  const editor = requireEditor();
  const { document, selection } = editor;
  const around =
    problem &&
    document.validateRange(
      new Range(
        Math.max(0, problem.start.line - LINES_AROUND_A_PROBLEM),
        0,
        problem.end.line + LINES_AROUND_A_PROBLEM,
        Number.MAX_SAFE_INTEGER,
      ),
    );
  const range = around ?? (selection.isEmpty ? undefined : selectedLines(editor));
  const code = await attachments.readOrThrow(
    range ? selectionSource(document, range) : fileSource(document.uri, () => selection.active.line),
  );
  const problems = question === "fix" ? await attachments.read(problemsSource(document, problem ?? range)) : undefined;
  return problems?.attachments.length ? mergeContexts([code, problems]) : code;
}

export function offerQuickFix(): Disposable {
  return languages.registerCodeActionsProvider(
    EDITABLE,
    {
      provideCodeActions(_document, _range, context) {
        const diagnostics = context.diagnostics.filter(({ severity }) => severity <= DiagnosticSeverity.Warning);
        const range = diagnostics.reduce<Range | undefined>(
          (all, each) => all?.union(each.range) ?? each.range,
          undefined,
        );
        const title = "Fix with Pilotlight";
        const command = { command: "pilotlight.fix", title, arguments: [range] };
        return range ? [Object.assign(new CodeAction(title, CodeActionKind.QuickFix), { diagnostics, command })] : [];
      },
    },
    { providedCodeActionKinds: [CodeActionKind.QuickFix] },
  );
}
