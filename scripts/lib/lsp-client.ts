import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import { once } from "node:events";
import { basename, join, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import {
  type CancellationToken,
  createMessageConnection,
  DidChangeTextDocumentNotification,
  DidOpenTextDocumentNotification,
  InitializeRequest,
  InlineCompletionTriggerKind,
  type MessageConnection,
  type TextDocumentPositionParams,
} from "vscode-languageserver-protocol/node";
import { TextDocument } from "vscode-languageserver-textdocument";
import { Complete, type CompletionAnswer, RefreshContext } from "../../service/protocol/completion";
import { GetStatus, Sleep, type SleepTier, type Status, Wake } from "../../service/protocol/messages";
import { distFolder } from "../paths";

/** An editor as the service sees one, connected through `pilotlight lsp`. */
export class LspClient {
  readonly connection: MessageConnection;
  private readonly closed: Promise<unknown>;

  private constructor(readonly bridge: ChildProcessWithoutNullStreams) {
    this.closed = once(bridge, "close");
    bridge.stderr.pipe(process.stderr);
    this.connection = createMessageConnection(bridge.stdout, bridge.stdin);
    this.connection.onClose(() => this.connection.dispose());
    this.connection.listen();
  }

  static async start(
    env: NodeJS.ProcessEnv,
    settings: Record<string, unknown>,
    folders: string[] = [],
  ): Promise<LspClient> {
    const client = new LspClient(spawn(process.execPath, [join(distFolder, "cli.js"), "lsp"], { env }));
    const workspaceFolders = folders.map((folder) => ({ uri: pathToFileURL(folder).href, name: basename(folder) }));
    const params = {
      processId: process.pid,
      rootUri: null,
      workspaceFolders,
      capabilities: {},
      initializationOptions: { settings },
    };
    await client.connection.sendRequest(InitializeRequest.type, params);
    return client;
  }

  async open(name: string, text: string): Promise<OpenDocument> {
    const textDocument = { uri: pathToFileURL(resolve("/project", name)).href, languageId: "", version: 0, text };
    await this.connection.sendNotification(DidOpenTextDocumentNotification.type, { textDocument });
    return new OpenDocument(this.connection, TextDocument.create(textDocument.uri, "", 0, text));
  }

  status(): Promise<Status> {
    return this.connection.sendRequest(GetStatus);
  }

  sleep(tier: SleepTier): Promise<Status> {
    return this.connection.sendRequest(Sleep, { tier });
  }

  wake(): Promise<Status> {
    return this.connection.sendRequest(Wake);
  }

  async close(): Promise<void> {
    this.bridge.stdin.end();
    await this.closed;
  }
}

export class OpenDocument {
  /** An offset. It starts at the end, and follows edits. */
  cursor: number;

  constructor(
    private readonly connection: MessageConnection,
    readonly model: TextDocument,
  ) {
    this.cursor = model.getText().length;
  }

  edit(offset: number, deleted: number, text: string): Promise<void> {
    return this.stage(offset, deleted, text)();
  }

  /** Edits this copy now, and the service's when the result is called. */
  stage(offset: number, deleted: number, text: string): () => Promise<void> {
    const { model } = this;
    const contentChanges = [
      { range: { start: model.positionAt(offset), end: model.positionAt(offset + deleted) }, text },
    ];
    TextDocument.update(model, contentChanges, model.version + 1);
    this.cursor = offset + text.length;
    const textDocument = { uri: model.uri, version: model.version };
    return () =>
      this.connection.sendNotification(DidChangeTextDocumentNotification.type, { textDocument, contentChanges });
  }

  type(text: string): Promise<void> {
    return this.edit(this.cursor, 0, text);
  }

  get place(): TextDocumentPositionParams {
    return { textDocument: { uri: this.model.uri }, position: this.model.positionAt(this.cursor) };
  }

  refreshContext(): Promise<string[]> {
    return this.connection.sendRequest(RefreshContext, this.place);
  }

  complete(token?: CancellationToken): Promise<CompletionAnswer> {
    const params = { ...this.place, context: { triggerKind: InlineCompletionTriggerKind.Automatic } };
    return token ? this.connection.sendRequest(Complete, params, token) : this.connection.sendRequest(Complete, params);
  }
}

export function suggestionOf({ items: [item] }: CompletionAnswer): string {
  return typeof item?.insertText === "string" ? item.insertText : "";
}
