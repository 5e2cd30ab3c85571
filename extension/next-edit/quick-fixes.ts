import {
  type CodeAction,
  CodeActionKind,
  commands,
  type Diagnostic,
  DiagnosticSeverity,
  DiagnosticTag,
  languages,
  type TextDocument,
} from "vscode";
import type { QuickFix } from "../../service/protocol/next-edit";

/** A diagnostic that comes later than this after an edit was not raised by it. */
const RAISED_WITHIN_MS = 15_000;
const DIAGNOSTICS_TRIED = 3;
/** Some servers work out an action's edit only when asked, and the editor sorts the preferred ones first. */
const ACTIONS_RESOLVED = 2;

/** Finds the fixes for what the user's latest edits have broken. */
export class QuickFixes {
  /** The diagnostics from before the user began this run of edits. */
  private run?: { document: TextDocument; known: Set<string>; lastEditMs: number };

  noteEdit(document: TextDocument): void {
    const known = this.runIn(document)?.known ?? new Set(languages.getDiagnostics(document.uri).map(keyOf));
    this.run = { document, known, lastEditMs: Date.now() };
  }

  raisedIn(document: TextDocument): Diagnostic[] {
    const known = this.runIn(document)?.known;
    // What has just been declared is unused too, and the fix for that would delete it.
    const isFault = ({ severity, tags }: Diagnostic): boolean =>
      severity <= DiagnosticSeverity.Warning && !tags?.includes(DiagnosticTag.Unnecessary);
    return known
      ? languages.getDiagnostics(document.uri).filter((each) => isFault(each) && !known.has(keyOf(each)))
      : [];
  }

  /** The nearest to `line` first. */
  async find(document: TextDocument, line: number): Promise<QuickFix[]> {
    const distanceOf = ({ range }: Diagnostic): number => Math.abs(range.start.line - line);
    const nearest = this.raisedIn(document).sort((a, b) => distanceOf(a) - distanceOf(b));
    const fixes = await Promise.all(nearest.slice(0, DIAGNOSTICS_TRIED).map((each) => preferredFixFor(each, document)));
    return fixes.flatMap((fix) => fix ?? []);
  }

  private runIn(document: TextDocument): typeof this.run {
    return this.run?.document === document && Date.now() - this.run.lastEditMs < RAISED_WITHIN_MS
      ? this.run
      : undefined;
  }
}

/** Without its range, which edits move. */
function keyOf({ source, message }: Diagnostic): string {
  return `${source ?? ""} ${message}`;
}

/** Undefined unless exactly one fix is preferred, and it edits only this document. */
async function preferredFixFor({ range }: Diagnostic, { uri }: TextDocument): Promise<QuickFix | undefined> {
  const actions = await commands.executeCommand<CodeAction[]>(
    "vscode.executeCodeActionProvider",
    ...[uri, range, CodeActionKind.QuickFix.value, ACTIONS_RESOLVED],
  );
  const [fix, rival] = actions.filter(({ isPreferred, disabled }) => isPreferred && !disabled);
  const edits = fix?.edit?.size === 1 ? fix.edit.get(uri) : [];
  if (!fix || rival || edits.length === 0) return undefined;
  return {
    title: fix.title,
    edits: edits.map(({ range: { start, end }, newText }) => ({
      range: {
        start: { line: start.line, character: start.character },
        end: { line: end.line, character: end.character },
      },
      newText,
    })),
  };
}
