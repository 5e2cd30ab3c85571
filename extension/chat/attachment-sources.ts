// What can be attached to a question. Each is read afresh when the question is sent.
import { relative } from "node:path";
import stripAnsi from "strip-ansi";
import {
  DiagnosticSeverity,
  type Disposable,
  languages,
  NotebookCellKind,
  type NotebookDocument,
  type Range,
  type TerminalShellExecution,
  type TextDocument,
  type Uri,
  window,
  workspace,
} from "vscode";
import { PilotlightError } from "../../service/base/errors";
import type { Attachment } from "../../service/protocol/chat";
import { gitApi, type GitRepository } from "../editor/git";

/** More is recorded than sent, since what shows a line to be secret may come long before it. */
const TERMINAL_CHARACTERS = { recorded: 500_000, sent: 32_000 };
const CHANGED_FILES_MAX = 200;
const QUOTED_CHARACTERS_MAX = 200;

export interface AttachmentSource {
  id: string;
  label: string;
  icon: string;
  /** The folder that it narrows the question's search to. */
  searchWithin?: Uri;
  /** Each says where its text came from, which the privacy policy goes by. */
  read(): Attachment[] | Promise<Attachment[]>;
  /** Shortens an attachment after the privacy policy has seen all of it. */
  trim?(attachment: Attachment): Attachment;
}

export function nameOf(uri: Uri): string {
  const notebook = workspace.notebookDocuments.find((each) => each.uri.path === uri.path);
  return workspace.asRelativePath(notebook?.uri ?? uri);
}

export function selectionSource(document: TextDocument, range: Range): AttachmentSource {
  const last = range.end.character === 0 && !range.isSingleLine ? range.end.line : range.end.line + 1;
  const lines = last > range.start.line + 1 ? `${range.start.line + 1}-${last}` : String(last);
  const label = `${nameOf(document.uri)}:${lines}`;
  const read = (): Attachment[] => [
    { label, text: document.getText(range), language: document.languageId, uri: document.uri.toString() },
  ];
  return { id: `selection ${label}`, label, icon: "selection", read };
}

export function fileSource(uri: Uri, focusLine: () => number | undefined = () => undefined): AttachmentSource {
  const label = nameOf(uri);
  const read = async (): Promise<Attachment[]> => {
    const notebook = workspace.notebookDocuments.find((each) => each.uri.toString() === uri.toString());
    if (notebook || uri.path.endsWith(".ipynb"))
      return [cellsOf(notebook ?? (await workspace.openNotebookDocument(uri)))];
    const document = await workspace.openTextDocument(uri);
    const text = document.getText();
    return [{ label, text, language: document.languageId, focusLine: focusLine(), uri: uri.toString() }];
  };
  return { id: `file ${uri.toString()}`, label, icon: "file", read };
}

/** The cells' text alone. The file itself is JSON, and holds outputs and pictures too. */
function cellsOf(notebook: NotebookDocument): Attachment {
  const cells = notebook.getCells();
  const text = cells
    .map(
      ({ index, kind, document }) =>
        `# %% cell ${index + 1}${kind === NotebookCellKind.Markup ? " [markdown]" : ""}\n${document.getText()}`,
    )
    .join("\n\n");
  const language = cells.find(({ kind }) => kind === NotebookCellKind.Code)?.document.languageId;
  return { label: nameOf(notebook.uri), text, language, uri: notebook.uri.toString() };
}

export function problemsSource(document: TextDocument, within?: Range): AttachmentSource {
  const label = `Problems in ${nameOf(document.uri)}`;
  const read = (): Attachment[] => {
    const text = languages
      .getDiagnostics(document.uri)
      .filter(
        ({ range, severity }) => severity <= DiagnosticSeverity.Warning && (!within || within.intersection(range)),
      )
      .map(({ range: { start }, severity, message }) => {
        const code = start.line < document.lineCount ? document.lineAt(start.line).text.trim() : "";
        // A long line is left out whole. Cut short, it could keep half a credential, which no mask would recognise.
        const quoted = code.length > QUOTED_CHARACTERS_MAX ? "" : code;
        const kind = severity === DiagnosticSeverity.Error ? "error" : "warning";
        return `line ${start.line + 1}, ${kind}: ${message}\n    ${quoted}`;
      })
      .join("\n");
    return text === "" ? [] : [{ label, text, uri: document.uri.toString() }];
  };
  return { id: `problems ${document.uri.toString()}`, label, icon: "warning", read };
}

/** The editor gives a command's output only to those who were listening when it started. */
export class TerminalSource implements AttachmentSource, Disposable {
  readonly id = "terminal";
  readonly label = "Last terminal command";
  readonly icon = "terminal";
  private last?: { command: string; folder?: string; output: string };

  private readonly listener = window.onDidStartTerminalShellExecution(async ({ execution }) => {
    const run = { command: execution.commandLine.value, folder: folderOf(execution), output: "" };
    this.last = run;
    for await (const chunk of execution.read()) {
      run.output += chunk;
      if (run.output.length > 1.5 * TERMINAL_CHARACTERS.recorded)
        run.output = run.output.slice(-TERMINAL_CHARACTERS.recorded);
    }
    // The editor may not have known the command line at the start.
    run.command = execution.commandLine.value;
  });

  read(): Attachment[] {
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
    const { command, folder } = this.last;
    return [{ label: this.label, text: [`$ ${command}`, ...output].join("\n"), command, folder }];
  }

  trim({ text: whole, ...attachment }: Attachment): Attachment {
    const outputStart = whole.indexOf("\n") + 1;
    const text = whole.slice(0, outputStart) + whole.slice(outputStart).slice(-TERMINAL_CHARACTERS.sent);
    return { ...attachment, text, focusLine: text.split("\n").length - 1 };
  }

  dispose(): void {
    this.listener.dispose();
  }
}

/** The editor gives it as a local path, even if the terminal runs on another machine. */
function folderOf({ cwd }: TerminalShellExecution): string | undefined {
  const root = workspace.workspaceFolders?.[0]?.uri;
  return (cwd && root ? root.with({ path: cwd.path }) : cwd)?.toString();
}

export const gitDiffSource: AttachmentSource = {
  id: "git",
  label: "Git diff",
  icon: "git-compare",
  async read() {
    const { repositories } = await gitApi("Run `git diff` in the terminal, and attach the last terminal command.");
    const diffs = await Promise.all(repositories.map(diffOf));
    return diffs.filter(({ text }) => text !== "");
  },
};

async function diffOf(repository: GitRepository): Promise<Attachment> {
  await repository.status();
  const { indexChanges, workingTreeChanges } = repository.state;
  const oldPaths = new Map(
    [...workingTreeChanges, ...indexChanges].map(({ uri, originalUri }) => [uri.fsPath, originalUri.fsPath]),
  );
  if (oldPaths.size > CHANGED_FILES_MAX) {
    throw new PilotlightError("request-too-large", {
      problem: `More than ${CHANGED_FILES_MAX} files have changed.`,
      remedy: "Attach those that matter.",
    });
  }

  let text = "";
  for (const [path, oldPath] of oldPaths) {
    // Asked about one path, git shows a renamed file as new.
    const renaming = oldPath === path ? "" : `rename from ${relative(repository.rootUri.fsPath, oldPath)}\n`;
    text += (await repository.diffWith("HEAD", path)).replace("\n", () => `\n${renaming}`);
  }
  return { label: gitDiffSource.label, text, language: "diff", folder: repository.rootUri.toString() };
}
