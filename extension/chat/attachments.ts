import { Disposable, type Uri, window } from "vscode";
import { messageOf, PilotlightError } from "../../service/base/errors";
import type { Attachment } from "../../service/protocol/chat";
import { MESSAGE_CHARACTERS_MAX } from "../../service/protocol/limits";
import type { Chip } from "../../service/protocol/panel";
import type { ServiceLink } from "../connection/service-link";
import { inEditorTerms } from "../editor/editor-terms";
import { pickAndRun, type PickItem } from "../editor/picks";
import { screenThrough } from "./ask";
import {
  fileSource,
  gitDiffSource,
  problemsSource,
  selectionSource,
  type AttachmentSource,
  TerminalSource,
} from "./attachment-sources";
import { editorInUse } from "./editor-in-use";
import { WorkspaceFiles } from "./workspace-files";

/** The limit for one source, such that a few fit in one message. */
const CHARACTERS_MAX = MESSAGE_CHARACTERS_MAX / 4;
const DEBOUNCE_MS = 150;
const FOCUS_STEP_LINES = 20;

/** What the privacy policy leaves of a source. */
export interface AttachedContext {
  attachments: Attachment[];
  /** Why anything is missing or masked. */
  withheld: string[];
}

/** What goes with the next question: the selection or else the open file, and whatever the user adds. */
export class Attachments implements Disposable {
  readonly files = new WorkspaceFiles();

  private readonly terminal = new TerminalSource();
  private readonly listeners: Disposable;
  private added: AttachmentSource[] = [];
  /** The id of the automatic attachment, if the user has removed it. */
  private removedAutomaticId?: string;
  private timer?: NodeJS.Timeout;

  constructor(
    private readonly link: ServiceLink,
    private readonly onChange: () => void,
  ) {
    const soon = (): void => {
      clearTimeout(this.timer);
      this.timer = setTimeout(onChange, DEBOUNCE_MS);
    };
    this.listeners = Disposable.from(
      this.terminal,
      window.onDidChangeActiveTextEditor(soon),
      window.onDidChangeActiveNotebookEditor(soon),
      window.onDidChangeTextEditorSelection(soon),
    );
  }

  /** The chips, and what they would send. */
  async shown(): Promise<{ chips: Chip[]; attachments: Attachment[] }> {
    const all = await Promise.all(this.sources().map(async (source) => ({ source, ...(await this.read(source)) })));
    const chips = all.map(({ source: { id, label, icon }, attachments, withheld }) => {
      const characters = attachments.reduce((sum, { text }) => sum + text.length, 0);
      const chip = { id, label, icon, characters };
      const reasons = withheld.join(" ") || undefined;
      return attachments.length > 0 ? { ...chip, note: reasons } : { ...chip, withheld: reasons };
    });
    return { chips, attachments: mergeContexts(all).attachments };
  }

  folders(): Uri[] {
    return this.added.flatMap(({ searchWithin }) => searchWithin ?? []);
  }

  /** What the user added goes with one question only. */
  async take(): Promise<AttachedContext> {
    const sources = this.sources();
    this.added = [];
    this.onChange();
    return mergeContexts(await Promise.all(sources.map((source) => this.read(source))));
  }

  find(id: string): AttachmentSource | undefined {
    return this.sources().find((source) => source.id === id);
  }

  async read(source: AttachmentSource): Promise<AttachedContext> {
    const unsent = (reason: string): AttachedContext => ({
      attachments: [],
      withheld: [`${source.label} is not sent. ${reason}`],
    });
    try {
      const given = await source.read();
      if (given.length === 0) return unsent("There is nothing in it.");
      if (given.reduce((sum, { text }) => sum + text.length, 0) > CHARACTERS_MAX)
        return unsent(`It is longer than ${CHARACTERS_MAX} characters. Select the part that matters.`);
      const { message, withheld } = await screenThrough(this.link)({ role: "user", text: "", attachments: given });
      return { attachments: (message.attachments ?? []).map((each) => source.trim?.(each) ?? each), withheld };
    } catch (error) {
      return unsent(inEditorTerms(messageOf(error)));
    }
  }

  /** For a command that makes no sense without this source. */
  async readOrThrow(source: AttachmentSource): Promise<AttachedContext> {
    const context = await this.read(source);
    if (context.attachments.length > 0) return context;
    throw new PilotlightError("bad-argument", { problem: context.withheld.join(" "), remedy: "" });
  }

  remove(id: string): void {
    if (id === automaticSource()?.id) this.removedAutomaticId = id;
    this.added = this.added.filter((source) => source.id !== id);
    this.onChange();
  }

  async askWhatToAdd(more: PickItem[]): Promise<void> {
    const editor = editorInUse();
    const ofEditor = editor
      ? [
          !editor.selection.isEmpty && selectionSource(editor.document, editor.selection),
          openFileSource(),
          problemsSource(editor.document),
        ]
      : [openFileSource()];
    const items = [...ofEditor, this.terminal, gitDiffSource].flatMap((source) =>
      source ? { label: `$(${source.icon}) ${source.label}`, run: () => Promise.resolve(this.add(source)) } : [],
    );
    await pickAndRun("Attach to the question", [
      ...items,
      { label: "$(search) Another file…", run: () => this.askForFile() },
      ...more,
    ]);
  }

  add(source: AttachmentSource): void {
    this.added = [...this.added.filter(({ id }) => id !== source.id), source];
    this.onChange();
  }

  dispose(): void {
    clearTimeout(this.timer);
    this.listeners.dispose();
  }

  private async askForFile(): Promise<void> {
    const choice = await window.showQuickPick(this.files.all(), { title: "Attach a file" });
    if (choice) this.add(fileSource(choice.uri));
  }

  private sources(): AttachmentSource[] {
    const automatic = automaticSource();
    const isWanted =
      automatic && automatic.id !== this.removedAutomaticId && !this.added.some(({ id }) => id === automatic.id);
    return isWanted ? [automatic, ...this.added] : this.added;
  }
}

export function mergeContexts(contexts: AttachedContext[]): AttachedContext {
  return {
    attachments: contexts.flatMap(({ attachments }) => attachments),
    withheld: contexts.flatMap(({ withheld }) => withheld),
  };
}

function automaticSource(): AttachmentSource | undefined {
  const editor = editorInUse();
  const source =
    editor && !editor.selection.isEmpty ? selectionSource(editor.document, editor.selection) : openFileSource();
  return source && { ...source, read: async () => (await source.read()).map((each) => ({ ...each, automatic: true })) };
}

function openFileSource(): AttachmentSource | undefined {
  const notebook = window.activeNotebookEditor?.notebook;
  if (notebook) return fileSource(notebook.uri);
  const editor = editorInUse();
  if (!editor) return undefined;
  // Rounded down, so that small cursor moves leave the excerpt, and so the cached prompt, as it is.
  const focusLine = (): number => FOCUS_STEP_LINES * Math.floor(editor.selection.active.line / FOCUS_STEP_LINES);
  return fileSource(editor.document.uri, focusLine);
}
