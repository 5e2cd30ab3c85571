// What can be attached to a question. Each is read afresh when the question is sent.
import stripAnsi from "strip-ansi";
import {
  DiagnosticSeverity,
  type Disposable,
  extensions,
  languages,
  NotebookCellKind,
  type NotebookDocument,
  type Range,
  type TextDocument,
  Uri,
  window,
  workspace,
} from "vscode";
import type { Attachment } from "../../service/protocol/chat";
import { PilotlightError } from "../../service/protocol/errors";

const TERMINAL_CHARACTERS_MAX = 32_000;
const CHANGED_FILES_MAX = 200;

export interface Piece extends Attachment {
  /** The document that it comes from, whole, for the secret-file rule. */
  origin: { uri: string; text: string };
}

export interface Source {
  id: string;
  label: string;
  icon: string;
  read(): Piece[] | Promise<Piece[]>;
}

export function nameOf(uri: Uri): string {
  const notebook = workspace.notebookDocuments.find((each) => each.uri.path === uri.path);
  return workspace.asRelativePath(notebook?.uri ?? uri);
}

function originOf(document: TextDocument): Piece["origin"] {
  return { uri: document.uri.toString(), text: document.getText() };
}

export function selectionSource(document: TextDocument, range: Range): Source {
  const last = range.end.character === 0 && !range.isSingleLine ? range.end.line : range.end.line + 1;
  const lines = last > range.start.line + 1 ? `${range.start.line + 1}-${last}` : String(last);
  const label = `${nameOf(document.uri)}:${lines}`;
  const read = (): Piece[] => [
    { label, text: document.getText(range), language: document.languageId, origin: originOf(document) },
  ];
  return { id: `selection ${label}`, label, icon: "selection", read };
}

export function fileSource(uri: Uri, focusLine: () => number | undefined = () => undefined): Source {
  const label = nameOf(uri);
  const read = async (): Promise<Piece[]> => {
    const notebook = workspace.notebookDocuments.find((each) => each.uri.toString() === uri.toString());
    if (notebook || uri.path.endsWith(".ipynb"))
      return [cellsOf(notebook ?? (await workspace.openNotebookDocument(uri)))];
    const document = await workspace.openTextDocument(uri);
    const origin = originOf(document);
    return [{ label, text: origin.text, language: document.languageId, focusLine: focusLine(), origin }];
  };
  return { id: `file ${uri.toString()}`, label, icon: "file", read };
}

/** Its cells without their outputs, which the file has as JSON and pictures. */
function cellsOf(notebook: NotebookDocument): Piece {
  const cells = notebook.getCells();
  const text = cells
    .map(
      ({ index, kind, document }) =>
        `# %% cell ${index + 1}${kind === NotebookCellKind.Markup ? " [markdown]" : ""}\n${document.getText()}`,
    )
    .join("\n\n");
  const language = cells.find(({ kind }) => kind === NotebookCellKind.Code)?.document.languageId;
  return { label: nameOf(notebook.uri), text, language, origin: { uri: notebook.uri.toString(), text } };
}

export function problemsSource(document: TextDocument, within?: Range): Source {
  const label = `Problems in ${nameOf(document.uri)}`;
  const read = (): Piece[] => {
    const text = languages
      .getDiagnostics(document.uri)
      .filter(
        ({ range, severity }) => severity <= DiagnosticSeverity.Warning && (!within || within.intersection(range)),
      )
      .map(({ range: { start }, severity, message }) => {
        const code = start.line < document.lineCount ? document.lineAt(start.line).text.trim().slice(0, 200) : "";
        return `line ${start.line + 1}, ${severity === DiagnosticSeverity.Error ? "error" : "warning"}: ${message}\n    ${code}`;
      })
      .join("\n");
    return text === "" ? [] : [{ label, text, origin: originOf(document) }];
  };
  return { id: `problems ${document.uri.toString()}`, label, icon: "warning", read };
}

/** The editor gives a command's output only to those who were listening when it started. */
export class TerminalSource implements Source, Disposable {
  readonly id = "terminal";
  readonly label = "Last terminal command";
  readonly icon = "terminal";
  private last?: { command: string; output: string };

  private readonly listener = window.onDidStartTerminalShellExecution(async ({ execution }) => {
    const run = (this.last = { command: execution.commandLine.value, output: "" });
    for await (const chunk of execution.read()) run.output = (run.output + chunk).slice(-TERMINAL_CHARACTERS_MAX);
  });

  read(): Piece[] {
    if (!this.last?.output.trim()) {
      throw new Error(
        "The editor has reported no output. It needs shell integration, and misses a command that ends at once.",
      );
    }
    // A progress bar redraws its line, and only the last drawing was seen.
    const output = stripAnsi(this.last.output)
      .replaceAll(/\r+\n/g, "\n")
      .split("\n")
      .map((line) => line.slice(line.lastIndexOf("\r") + 1));
    const text = [`$ ${this.last.command}`, ...output].join("\n");
    return [{ label: this.label, text, focusLine: output.length, origin: { uri: "untitled:terminal", text } }];
  }

  dispose(): void {
    this.listener.dispose();
  }
}

/** The part of the built-in Git extension's API that is used here. */
interface GitRepository {
  status(): Promise<void>;
  state: Record<"indexChanges" | "workingTreeChanges", { uri: Uri }[]>;
  diffWith(ref: string, path: string): Promise<string>;
}
interface GitExtension {
  getAPI(version: 1): { repositories: GitRepository[] };
}

/** A piece to a file, so that a secret one can be left out alone. */
export const gitDiffSource: Source = {
  id: "git",
  label: "Git diff",
  icon: "git-compare",
  async read() {
    const git = await extensions.getExtension<GitExtension>("vscode.git")?.activate();
    if (!git) {
      throw new PilotlightError("bad-argument", {
        problem: "The Git extension is off, or runs on another machine than Pilotlight.",
        remedy: "Run `git diff` in the terminal, and attach the last terminal command.",
      });
    }
    const pieces: Piece[] = [];
    for (const repository of git.getAPI(1).repositories) {
      await repository.status();
      const { indexChanges, workingTreeChanges } = repository.state;
      const paths = new Set([...workingTreeChanges, ...indexChanges].map(({ uri }) => uri.fsPath));
      if (paths.size > CHANGED_FILES_MAX)
        throw new Error(`More than ${CHANGED_FILES_MAX} files have changed. Attach those that matter.`);
      for (const path of paths) {
        const text = await repository.diffWith("HEAD", path);
        const origin = { uri: Uri.file(path).toString(), text };
        if (text !== "") pieces.push({ label: this.label, text, language: "diff", origin });
      }
    }
    return pieces;
  },
};
