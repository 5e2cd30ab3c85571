import { EventEmitter } from "node:events";
import {
  DidOpenNotebookDocumentNotification,
  DidOpenTextDocumentNotification,
  type NotebookCell,
  NotebookCellKind,
  type NotificationMessage,
  type TextDocumentContentChangeEvent,
} from "vscode-languageserver-protocol";
import { PilotlightError } from "../base/errors";
import { tooLargeOf } from "../client/framing";
import type { ParsedParams } from "../protocol/schemas";
import type { Span } from "../syntax/parsers";
import { type Cells, Document } from "./document";

type DocumentItem = ParsedParams<"textDocument/didOpen">["textDocument"];

/** More changes at once are a formatter's or a refactoring's, and each revision would keep a text alive. */
const REVISIONS_MAX = 200;

/** One change that a client has sent. The span is what it replaced in `before`. */
export interface Revision extends Span {
  before: Document;
  after: Document;
}

/** One client's open documents and notebooks, kept in step by incremental changes. */
export class OpenDocuments {
  /**
   * `editedLine` is set if the text was edited there, and not opened or closed. `revisions` are one message's changes, and
   * are absent if the text does not follow from the one before.
   */
  readonly events = new EventEmitter<{ changed: [uri: string, editedLine?: number, revisions?: Revision[]] }>();

  /** The latest to be opened or edited is last. */
  private readonly documents = new Map<string, Document>();
  private readonly versions = new Map<string, number | undefined>();
  private readonly notebooks = new Map<string, NotebookCell[]>();

  get(uri: string): Document | undefined {
    return this.documents.get(uri);
  }

  require(uri: string): Document {
    const document = this.get(uri);
    if (document) return document;
    throw new PilotlightError("bad-argument", {
      problem: `${uri} is not open.`,
      remedy: "Send textDocument/didOpen first.",
    });
  }

  /** The client's number for the present text, if it gave one. */
  versionOf(uri: string): number | undefined {
    return this.versions.get(uri);
  }

  hasFile(uri: string): boolean {
    return this.documents.has(uri) || this.notebooks.has(uri);
  }

  latestFirst(): string[] {
    return [...this.documents.keys()].reverse();
  }

  /** The notifications that would open all of this afresh. */
  asOpenings(): NotificationMessage[] {
    const items = [...this.documents].map(([uri, { uri: fileUri, language, text, lineEnding }]) => ({
      fileUri,
      item: {
        uri,
        languageId: language,
        version: this.versionOf(uri),
        text: text.sliceString(0, text.length, lineEnding),
      },
    }));
    const notebooks = [...this.notebooks].map(([uri, cells]) => ({
      method: DidOpenNotebookDocumentNotification.method,
      params: {
        notebookDocument: { uri, cells },
        cellTextDocuments: items.filter(({ fileUri }) => fileUri === uri).map(({ item }) => item),
      },
    }));
    const files = items
      .filter(({ fileUri }) => !this.notebooks.has(fileUri))
      .map(({ item }) => ({ method: DidOpenTextDocumentNotification.method, params: { textDocument: item } }));
    const unread = [...this.documents.values()].filter(({ isRead }) => !isRead).map(({ uri }) => tooLargeOf(uri));
    return [...notebooks, ...files, ...unread].map((opening) => ({ ...opening, jsonrpc: "2.0" }));
  }

  /** The code cells in the same language around a code cell. */
  cellsAround(uri: string): Cells | undefined {
    const own = this.documents.get(uri);
    const code = this.notebooks.get(own?.uri ?? "")?.filter(({ kind }) => kind === NotebookCellKind.Code) ?? [];
    const index = code.findIndex(({ document }) => document === uri);
    const usable = (cells: NotebookCell[]): Document[] =>
      cells
        .flatMap(({ document }) => this.documents.get(document) ?? [])
        .filter(({ language, holdsPrivateKey }) => language === own?.language && !holdsPrivateKey);
    return index < 0 ? undefined : { above: usable(code.slice(0, index)), below: usable(code.slice(index + 1)) };
  }

  open({ uri, languageId, version, text }: DocumentItem, fileUri: string = uri): void {
    this.put(uri, Document.create(fileUri, languageId ?? "", text), version);
    this.events.emit("changed", uri);
  }

  edit(uri: string, changes: TextDocumentContentChangeEvent[], version?: number): void {
    let document = this.documents.get(uri);
    const revisions: Revision[] | undefined = document && changes.length <= REVISIONS_MAX ? [] : undefined;
    if (document) {
      for (const change of changes) {
        const before: Document = document;
        document = before.edited(change);
        revisions?.push({ before, after: document, ...before.spanOf("range" in change ? change.range : undefined) });
      }
      this.put(uri, document, version);
    }
    const last = changes.at(-1);
    this.events.emit("changed", uri, last && "range" in last ? last.range.start.line : undefined, revisions);
  }

  /** Of a notebook, it closes every cell. */
  close(uri: string): void {
    if (this.notebooks.delete(uri)) {
      for (const [cell, document] of [...this.documents]) if (document.uri === uri) this.close(cell);
    }
    this.documents.delete(uri);
    this.versions.delete(uri);
    this.events.emit("changed", uri);
  }

  /** For a text that was too large to be read. */
  markUnread(uri: string): void {
    this.put(uri, Document.unread(uri, this.documents.get(uri)?.language ?? ""));
    this.events.emit("changed", uri);
  }

  openNotebook({
    notebookDocument: { uri, cells },
    cellTextDocuments,
  }: ParsedParams<"notebookDocument/didOpen">): void {
    this.notebooks.set(uri, cells);
    for (const cell of cellTextDocuments) this.open(cell, uri);
  }

  editNotebook({ notebookDocument: { uri }, change }: ParsedParams<"notebookDocument/didChange">): void {
    const { structure, textContent = [] } = change.cells ?? {};
    if (structure) {
      const { start, deleteCount, cells = [] } = structure.array;
      this.notebooks.get(uri)?.splice(start, deleteCount, ...cells);
      for (const cell of structure.didClose ?? []) this.close(cell.uri);
      for (const cell of structure.didOpen ?? []) this.open(cell, uri);
    }
    for (const { document, changes } of textContent) this.edit(document.uri, changes, document.version);
  }

  closeNotebook({ notebookDocument, cellTextDocuments }: ParsedParams<"notebookDocument/didClose">): void {
    this.notebooks.delete(notebookDocument.uri);
    for (const cell of cellTextDocuments) this.close(cell.uri);
  }

  private put(uri: string, document: Document, version?: number): void {
    this.documents.delete(uri);
    this.documents.set(uri, document);
    this.versions.set(uri, version);
  }
}
