// What the buttons and links in an answer do.
import { env, Position, Range, type TextEditor, type Uri, window, workspace } from "vscode";
import type { CodeBlock } from "../../../service/protocol/panel";
import { MASK } from "../../../service/protocol/privacy";
import type { ServiceLink } from "../../connection/service-link";
import { inform } from "../../editor/notices";
import { nameOf } from "../attachment-sources";
import { requireEditor, selectedLines } from "../editor-in-use";
import type { StoredMessage } from "../history";
import type { WorkspaceFiles } from "../workspace-files";
import { editorLanguageOf, mayGoInto } from "./block-language";
import { plan, unchanged } from "./planning";
import { type FileChange, makeChanges, type Proposals } from "./proposals";
import { asOneLine } from "./shell-line";
import { hitsOf, subjectsOf, type Task, taskOf } from "./subject";
import { Dismissed, exists, Targets } from "./targets";

export interface CodeActionParts {
  link: ServiceLink;
  proposals: Proposals;
  files: WorkspaceFiles;
}

/** The messages before the answer whose button was clicked. */
type Earlier = readonly StoredMessage[];

export class CodeActions {
  constructor(private readonly parts: CodeActionParts) {}

  /** Proposes all the blocks as one change. */
  apply(blocks: CodeBlock[], earlier: Earlier): Promise<void> {
    return unlessDismissed(async () => {
      const targets = new Targets(this.parts.files, subjectsOf(earlier), hitsOf(earlier));
      const changes = new Map<string, FileChange>();
      const refusals: string[] = [];
      for (const block of blocks) {
        // Several blocks cannot each take the selection's place.
        const refusal = await this.addTo(changes, block, targets, taskOf(earlier), blocks.length === 1);
        if (refusal !== undefined) refusals.push(refusal);
      }
      const [only] = blocks;
      if (only && blocks.length === 1 && refusals.length > 0) return this.offerOtherWays(refusals.join(" "), only);
      if (refusals.length > 0) {
        const buttons = changes.size > 0 ? ["Review the Rest"] : [];
        if (!(await inform(refusals.join(" "), ...buttons))) return;
      }
      await this.parts.proposals.propose([...changes.values()]);
    });
  }

  insert(blocks: CodeBlock[]): Promise<void> {
    const code = blocks.map((block) => block.code).join("");
    return unlessDismissed(() => this.insertInto(requireEditor(), { code }));
  }

  async terminal([block]: CodeBlock[]): Promise<void> {
    const line = block && asOneLine(block.code, block.language);
    if (line === undefined) {
      await env.clipboard.writeText(block?.code ?? "");
      return void inform(
        "These commands do not fit on one line, and a terminal would run each line at once. They are copied, for you to paste.",
      );
    }
    // A new terminal, since one that is in use may be running a program that acts on each key.
    const terminal = window.createTerminal();
    terminal.show();
    terminal.sendText(line, false);
  }

  open({ path, line = 1 }: { path: string; line?: number }, earlier: Earlier): Promise<void> {
    return unlessDismissed(async () => {
      const uri = await new Targets(this.parts.files, subjectsOf(earlier), hitsOf(earlier)).named(path);
      if (!(await exists(uri))) return void inform(`The workspace has no ${path}.`);
      const start = new Position(Math.max(0, line - 1), 0);
      await window.showTextDocument(uri, line > 1 ? { selection: new Range(start, start) } : {});
    });
  }

  /** Resolves to a sentence if the block cannot be applied. */
  private async addTo(
    changes: Map<string, FileChange>,
    block: CodeBlock,
    targets: Targets,
    task: Task,
    isAlone: boolean,
  ): Promise<string | undefined> {
    const uri = await targetOf(block, targets, task);
    if (!uri) return "That code names no file, and the question was about none that it could go into.";
    const change = changes.get(uri.toString()) ?? (await unchanged(uri));
    const subject = targets.subjectAt(uri);
    if (subject && change.before === undefined && block.path === undefined) return `${nameOf(uri)} is no longer there.`;
    if (block.path === undefined && change.language !== undefined && !mayGoInto(block.language, change.language))
      return `That code is ${block.language}, which ${nameOf(uri)} is not.`;

    const result = await plan(this.parts.link, change, {
      code: block.code,
      isDiff: /^(?:diff|patch)$/.test(block.language) && change.language !== "diff",
      mode: task === "fix" && isAlone && subject ? "fix" : "merge",
      selection: subject?.selection,
      isChosen: subject?.isChosen,
    });
    if ("refusal" in result) return `That code was not applied to ${nameOf(uri)}, because ${result.refusal}.`;
    changes.set(uri.toString(), { ...change, after: result.text });
    return undefined;
  }

  private async offerOtherWays(reason: string, block: CodeBlock): Promise<void> {
    const choice = await inform(reason, "Insert at Cursor", "New File");
    if (choice === "Insert at Cursor") await this.insertInto(requireEditor(), block);
    if (choice !== "New File") return;
    await window.showTextDocument(
      await workspace.openTextDocument({ content: block.code, language: editorLanguageOf(block.language) }),
    );
  }

  /** Inserts at once at a cursor. A selection would be overwritten, so that is proposed as a diff. */
  private async insertInto(editor: TextEditor, { code }: Pick<CodeBlock, "code">): Promise<void> {
    const { document, selection, viewColumn } = editor;
    const change = await unchanged(document.uri);
    const lines = selectedLines(editor);
    const textBefore = document.getText(new Range(lines.start, selection.start));
    const textAfter = lines.end.isAfter(selection.end) ? document.getText(new Range(selection.end, lines.end)) : "";
    const isWholeLines = !selection.isEmpty && (textBefore + textAfter).trim() === "";
    if (!selection.isEmpty && !isWholeLines && code.includes(MASK))
      return void inform(`That code has ${MASK}, which could take a secret's place. Select whole lines, or nothing.`);
    const withoutSelected =
      change.after.slice(0, document.offsetAt(selection.start)) + change.after.slice(document.offsetAt(selection.end));
    const result = isWholeLines
      ? await plan(this.parts.link, change, {
          code,
          mode: "replace",
          selection: { text: document.getText(lines), line: lines.start.line },
        })
      : await plan(
          this.parts.link,
          { ...change, after: withoutSelected },
          { code, mode: "insert", cursor: { line: selection.start.line, character: selection.start.character } },
        );
    if ("refusal" in result) return void inform(`That code was not inserted, because ${result.refusal}.`);
    const changed = { ...change, after: result.text };
    if (!selection.isEmpty || document.getText() !== change.before) return this.parts.proposals.propose([changed]);
    await window.showTextDocument(document, { viewColumn, selection });
    await makeChanges([changed]);
  }
}

async function targetOf({ path, code }: CodeBlock, targets: Targets, task: Task): Promise<Uri | undefined> {
  const uri = path === undefined ? await targets.asked(code) : await targets.named(path);
  return uri && task === "writeTests" && targets.subjectAt(uri) ? targets.testsOf(uri) : uri;
}

export async function unlessDismissed(act: () => Promise<void>): Promise<void> {
  try {
    await act();
  } catch (error) {
    if (!(error instanceof Dismissed)) throw error;
  }
}
