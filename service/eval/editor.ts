import { basename } from "node:path";
import { pathToFileURL } from "node:url";
import {
  DidChangeConfigurationNotification,
  DidChangeTextDocumentNotification,
  DidCloseTextDocumentNotification,
  DidOpenTextDocumentNotification,
  InitializeRequest,
  InlineCompletionTriggerKind,
  type MessageConnection,
  type TextDocumentPositionParams,
} from "vscode-languageserver-protocol";
import { TextDocument } from "vscode-languageserver-textdocument";
import { Complete, type CompletionAnswer, type Layout, RefreshContext } from "../protocol/completion";

export interface Offered extends Pick<CompletionAnswer, "report"> {
  /** The text before the cursor as accepting would leave it. Undefined if nothing is shown. */
  accepted?: string;
}

/** An editor with no screen. It talks to the service as a real one does, so it measures what a user gets. */
export class Editor {
  constructor(private readonly connection: MessageConnection) {}

  async openFolder(folder: string): Promise<void> {
    const workspaceFolders = [{ uri: pathToFileURL(folder).href, name: basename(folder) }];
    const params = { processId: null, rootUri: null, capabilities: {}, workspaceFolders };
    await this.connection.sendRequest(InitializeRequest.type, params);
  }

  configure(settings: Record<string, unknown>): Promise<void> {
    return this.connection.sendNotification(DidChangeConfigurationNotification.type, { settings });
  }

  async open(uri: string, before: string, after: string = ""): Promise<Tab> {
    const textDocument = { uri, languageId: "", version: 0, text: before + after };
    await this.connection.sendNotification(DidOpenTextDocumentNotification.type, { textDocument });
    return new Tab(this.connection, TextDocument.create(uri, "", 0, before + after), before.length);
  }
}

export class Tab implements AsyncDisposable {
  /** Set once the model has been asked. */
  layout?: Layout;
  lastRefusal?: string;

  constructor(
    private readonly connection: MessageConnection,
    private readonly document: TextDocument,
    private cursor: number,
  ) {}

  async type(text: string): Promise<void> {
    const { document } = this;
    const { position } = this.place;
    const contentChanges = [{ range: { start: position, end: position }, text }];
    TextDocument.update(document, contentChanges, document.version + 1);
    this.cursor += text.length;
    const textDocument = { uri: document.uri, version: document.version };
    await this.connection.sendNotification(DidChangeTextDocumentNotification.type, { textDocument, contentChanges });
  }

  pause(): Promise<string[]> {
    return this.connection.sendRequest(RefreshContext, this.place);
  }

  async ask(): Promise<Offered> {
    const context = { triggerKind: InlineCompletionTriggerKind.Automatic };
    const { items, report, declined } = await this.connection.sendRequest(Complete, { ...this.place, context });
    this.layout = report?.layout ?? this.layout;
    this.lastRefusal = declined?.reason ?? this.lastRefusal;
    const { range, insertText } = items[0] ?? {};
    if (!range || typeof insertText !== "string") return { report };
    return { report, accepted: this.document.getText().slice(0, this.document.offsetAt(range.start)) + insertText };
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.connection.sendNotification(DidCloseTextDocumentNotification.type, {
      textDocument: this.place.textDocument,
    });
  }

  private get place(): TextDocumentPositionParams {
    return { textDocument: { uri: this.document.uri }, position: this.document.positionAt(this.cursor) };
  }
}
