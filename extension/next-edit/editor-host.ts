import { setTimeout as delay } from "node:timers/promises";
import {
  CancellationTokenSource,
  commands,
  Position,
  Range,
  Selection,
  type TextDocument,
  TextEditorRevealType,
  window,
  workspace,
} from "vscode";
import type { Position as ProtocolPosition } from "vscode-languageserver-protocol";
import { problemOf } from "../../service/base/errors";
import { EDIT_ACCEPTED } from "../../service/protocol/limits";
import { fromResponseError } from "../../service/protocol/messages";
import {
  DismissEdit,
  ExecuteCommand,
  GetNextEdit,
  type InlineEdit,
  type QuickFix,
} from "../../service/protocol/next-edit";
import type { ServiceLink } from "../connection/service-link";
import { reasonAgainst, showsGhostText } from "../editor/editable";
import type { StatusItem } from "../status/status-item";
import { drawnRangeOf, needsHover, type OfferView, rangeOf } from "./offer-view";
import type { QuickFixes } from "./quick-fixes";
import type { Caret, Host, TabAction } from "./tabbing";

/** A busy language server must not hold up the model. Its next diagnostics ask again. */
const FIX_PATIENCE_MS = 1000;

export interface HostParts {
  link: ServiceLink;
  statusItem: StatusItem;
  view: OfferView;
  quickFixes: QuickFixes;
}

/** VS Code's active editor, as `Tabbing` sees it. */
export class EditorHost implements Host {
  /** Set while an offer is being written into the document. */
  isApplying = false;

  private readonly contexts = new Map<string, boolean>();

  constructor(private readonly parts: HostParts) {}

  /** The service has the last word. This spares it and the language servers the question. */
  wantsOffers(document: TextDocument): boolean {
    const isOn = workspace.getConfiguration("pilotlight", document).get<boolean>("nextEdit.enabled", true);
    return isOn && showsGhostText(document) && !this.parts.link.isSnoozed;
  }

  caret(): Caret | undefined {
    const editor = window.activeTextEditor;
    if (!editor || reasonAgainst(editor)) return undefined;
    const { document, selection } = editor;
    const { line, character } = selection.active;
    // The selection can be a moment behind the text.
    const text = line < document.lineCount ? document.lineAt(line).text : "";
    const isInIndentation = text.slice(0, character).trim() === "";
    return { uri: document.uri.toString(), version: document.version, position: { line, character }, isInIndentation };
  }

  async ask({ withoutModel }: { withoutModel: boolean }, signal: AbortSignal): Promise<InlineEdit | undefined> {
    const { link, statusItem } = this.parts;
    const document = window.activeTextEditor?.document;
    const caret = this.caret();
    if (!document || !caret || !link.isConnected || !this.wantsOffers(document)) return undefined;
    const { uri, version, position } = caret;
    const cancel = new CancellationTokenSource();
    const stop = (): void => cancel.cancel();
    signal.addEventListener("abort", stop);
    try {
      const client = await link.connect();
      const quickFixes = withoutModel ? [] : await this.fixesIn(document, position.line);
      if (signal.aborted) return undefined;
      const params = { textDocument: { uri, version }, position, withoutModel, quickFixes };
      return (await client.sendRequest(GetNextEdit, params, cancel.token)).edits[0];
    } catch (error) {
      // The status already tells of a model or a server that fails.
      const problem = problemOf(fromResponseError(error));
      if (problem.code === "bad-setting") statusItem.update({ problem });
      return undefined;
    } finally {
      signal.removeEventListener("abort", stop);
      cancel.dispose();
    }
  }

  show(offer: InlineEdit | undefined, action: TabAction): void {
    this.parts.view.show(window.activeTextEditor, offer, action);
  }

  claimKeys({ tab, escape }: { tab: boolean; escape: boolean }): void {
    this.setContext("pilotlight.nextEditTakesTab", tab);
    this.setContext("pilotlight.nextEditVisible", escape);
  }

  /** The window's messages come in order, so any round trip will do. */
  async catchUp(): Promise<void> {
    await commands.executeCommand("noop");
  }

  moveTo({ line, character }: ProtocolPosition, offer?: InlineEdit): void {
    const editor = window.activeTextEditor;
    if (!editor) return;
    const position = new Position(line, character);
    editor.selection = new Selection(position, position);
    const shown = offer ? drawnRangeOf(offer, editor.document) : new Range(position, position);
    editor.revealRange(shown, TextEditorRevealType.InCenterIfOutsideViewport);
    if (offer && needsHover(offer)) void commands.executeCommand("editor.action.showHover", { focus: "noAutoFocus" });
  }

  /** The edit carries the version that this process knows, and the window refuses it if a key has come since. */
  async apply(offer: InlineEdit): Promise<boolean> {
    const editor = window.activeTextEditor;
    const { uri, version } = offer.textDocument;
    if (editor?.document.uri.toString() !== uri || editor.document.version !== version) return false;
    this.isApplying = true;
    try {
      const isApplied = await editor.edit((builder) => {
        for (const { range, newText } of offer.changes) builder.replace(rangeOf(range), newText);
      });
      if (!isApplied) return false;
      editor.revealRange(editor.selection, TextEditorRevealType.InCenterIfOutsideViewport);
      this.parts.link.ifConnected((client) =>
        client.sendRequest(ExecuteCommand, { command: EDIT_ACCEPTED, arguments: [offer.id] }),
      );
      return true;
    } finally {
      this.isApplying = false;
    }
  }

  dismiss({ id }: InlineEdit): void {
    this.parts.link.ifConnected((client) => client.sendNotification(DismissEdit, { id }));
  }

  async typeTab(): Promise<void> {
    await commands.executeCommand("tab");
  }

  private fixesIn(document: TextDocument, line: number): Promise<QuickFix[]> {
    const found = this.parts.quickFixes.find(document, line).catch(() => []);
    return Promise.race([found, delay(FIX_PATIENCE_MS, [], { ref: false })]);
  }

  /** This is asked for with every key, and each call would be a message to the window. */
  private setContext(key: string, value: boolean): void {
    if ((this.contexts.get(key) ?? false) !== value) void commands.executeCommand("setContext", key, value);
    this.contexts.set(key, value);
  }
}
