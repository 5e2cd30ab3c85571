import {
  DidChangeNotebookDocumentNotification,
  DidChangeTextDocumentNotification,
  DidCloseNotebookDocumentNotification,
  DidCloseTextDocumentNotification,
  DidOpenNotebookDocumentNotification,
  DidOpenTextDocumentNotification,
  type NotebookCell,
  type NotificationMessage,
  NotebookCellKind,
  type NotificationType,
  type ProtocolNotificationType,
  type TextDocumentContentChangeEvent,
  type TextDocumentItem,
} from "vscode-languageserver-protocol";
import { Document } from "../completion/document";
import type { Cells } from "../completion/excerpt";
import { DocumentTooLarge, tooLargeOf } from "../client/framing";

/** `editedLine` is set if the text was edited there. */
type OnChange = (uri: string, editedLine?: number) => void;

export interface Notifications {
  onNotification<Params, Options>(
    type: ProtocolNotificationType<Params, Options> | NotificationType<Params>,
    handler: (params: Params) => void,
  ): unknown;
}

/** One client's open documents and notebooks, kept in step by incremental changes. */
export class OpenDocuments {
  /** The latest to be opened or edited is last. */
  private readonly documents = new Map<string, Document>();
  private readonly notebooks = new Map<string, NotebookCell[]>();

  constructor(
    connection: Notifications,
    private readonly onChange: OnChange,
  ) {
    connection.onNotification(DidOpenTextDocumentNotification.type, ({ textDocument }) => this.open(textDocument));
    connection.onNotification(DidChangeTextDocumentNotification.type, ({ textDocument, contentChanges }) =>
      this.edit(textDocument.uri, contentChanges),
    );
    connection.onNotification(DidCloseTextDocumentNotification.type, ({ textDocument }) =>
      this.close(textDocument.uri),
    );
    connection.onNotification(DocumentTooLarge, ({ uri }) => {
      this.put(uri, Document.unread(uri, this.documents.get(uri)?.language ?? ""));
      this.onChange(uri);
    });

    connection.onNotification(DidOpenNotebookDocumentNotification.type, ({ notebookDocument, cellTextDocuments }) => {
      this.notebooks.set(notebookDocument.uri, notebookDocument.cells);
      for (const cell of cellTextDocuments) this.open(cell, notebookDocument.uri);
    });
    connection.onNotification(DidChangeNotebookDocumentNotification.type, ({ notebookDocument: { uri }, change }) => {
      const { structure, textContent = [] } = change.cells ?? {};
      if (structure) {
        const { start, deleteCount, cells = [] } = structure.array;
        this.notebooks.get(uri)?.splice(start, deleteCount, ...cells);
        for (const cell of structure.didClose ?? []) this.close(cell.uri);
        for (const cell of structure.didOpen ?? []) this.open(cell, uri);
      }
      for (const { document, changes } of textContent) this.edit(document.uri, changes);
    });
    connection.onNotification(DidCloseNotebookDocumentNotification.type, ({ notebookDocument, cellTextDocuments }) => {
      this.notebooks.delete(notebookDocument.uri);
      for (const cell of cellTextDocuments) this.close(cell.uri);
    });
  }

  get(uri: string): Document | undefined {
    return this.documents.get(uri);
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
      item: { uri, languageId: language, version: 0, text: text.sliceString(0, text.length, lineEnding) },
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

  private open(item: TextDocumentItem, fileUri: string = item.uri): void {
    const { uri, text } = item;
    this.put(uri, Document.create(fileUri, (item as Partial<TextDocumentItem>).languageId ?? "", text));
    this.onChange(uri);
  }

  private edit(uri: string, changes: TextDocumentContentChangeEvent[]): void {
    const before = this.documents.get(uri);
    if (before)
      this.put(
        uri,
        changes.reduce((document, change) => document.edited(change), before),
      );
    const last = changes.at(-1);
    this.onChange(uri, last && "range" in last ? last.range.start.line : undefined);
  }

  private close(uri: string): void {
    this.documents.delete(uri);
    this.onChange(uri);
  }

  private put(uri: string, document: Document): void {
    this.documents.delete(uri);
    this.documents.set(uri, document);
  }
}
