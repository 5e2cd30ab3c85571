// One client's LSP conversation. It uses a bare JSON-RPC connection: the LSP server library ends the
// whole process when a client exits, which a shared service must survive.
import type { Socket } from "node:net";
import {
  type CancellationToken,
  DidChangeConfigurationNotification,
  ExitNotification,
  type InitializeParams,
  InitializeRequest,
  type InitializeResult,
  type InlineCompletionContext,
  type InlineCompletionParams,
  type MessageConnection,
  Position,
  ShutdownRequest,
  TextDocumentSyncKind,
  type WorkspaceFolder,
} from "vscode-languageserver-protocol";
import type { TextDocument } from "vscode-languageserver-textdocument";
import { rpcOver } from "../protocol/connect";
import {
  type ClientOptions,
  Complete,
  type CompletionAnswer,
  GetStatus,
  Hello,
  Intent,
  StatusChanged,
  Stop,
  WriteSettings,
} from "../protocol/messages";
import { VERSION } from "../protocol/version";
import { badRequest, explained } from "./answers";
import { serveChat } from "./chat-link";
import { flattenClientSettings } from "./client-settings";
import { nameOf, syncDocuments } from "./documents";
import { ResidencyLink } from "./residency-link";
import type { Service } from "./service";

export class ClientLink {
  private readonly connection: MessageConnection;
  private readonly documents: ReadonlyMap<string, TextDocument>;
  private readonly residency: ResidencyLink;
  private folders: WorkspaceFolder[] = [];
  private overrides: Record<string, unknown> = {};
  private watchesStatus = false;
  private seat?: ReturnType<Service["takeSeat"]>;
  private asking?: { uri: string; cancel: AbortController };

  constructor(
    socket: Socket,
    private readonly service: Service,
    stop: () => Promise<void>,
  ) {
    const connection = (this.connection = rpcOver(socket));
    this.documents = syncDocuments(connection, (uri) => {
      if (this.asking?.uri === uri) this.asking.cancel.abort();
    });

    connection.onRequest(InitializeRequest.type, (params) => this.initialize(params));
    connection.onNotification(DidChangeConfigurationNotification.type, ({ settings }) => {
      if (settings) this.overrides = flattenClientSettings(settings);
    });
    connection.onRequest(ShutdownRequest.method, () => null);
    connection.onNotification(ExitNotification.type, () => void socket.end());

    connection.onRequest(Complete, (params, token) => explained(() => this.complete(params, token)));
    connection.onRequest(Hello, () => ({ version: VERSION, pid: process.pid }));
    connection.onRequest(GetStatus, () => service.status());
    connection.onNotification(Intent, ({ uri, role }) => {
      const waking =
        role === "chat" ? service.anticipateChat() : service.anticipate(this.documents.get(uri ?? ""), this.overrides);
      // The key that follows will report whatever is wrong.
      waking.catch(() => undefined);
    });
    serveChat(connection, service, () => this.overrides);
    this.residency = new ResidencyLink(connection, service);
    connection.onRequest(WriteSettings, ({ values, onlyIfAbsent = false }) =>
      explained(() => {
        service.writeSettings(values, onlyIfAbsent);
        return null;
      }),
    );
    connection.onRequest(Stop, () => stop().then(() => null));

    const tellStatus = (): void => {
      if (this.watchesStatus) connection.sendNotification(StatusChanged, service.status()).catch(() => undefined);
    };
    service.events.on("statusChanged", tellStatus);
    connection.onDispose(() => {
      service.events.off("statusChanged", tellStatus);
      this.asking?.cancel.abort();
      this.seat?.[Symbol.dispose]();
    });
    connection.listen();
  }

  private initialize(params: InitializeParams): InitializeResult {
    const options = params.initializationOptions as ClientOptions | null | undefined;
    this.folders = params.workspaceFolders ?? [];
    this.overrides = flattenClientSettings(options?.settings);
    this.residency.countAsWindow();
    this.watchesStatus = options?.watchStatus ?? false;
    return {
      serverInfo: { name: "pilotlight", version: VERSION },
      capabilities: {
        positionEncoding: "utf-16",
        textDocumentSync: { openClose: true, change: TextDocumentSyncKind.Incremental },
        inlineCompletionProvider: true,
      },
    };
  }

  /** A newer request, an edit or a cancellation overtakes this one, which then answers at once with nothing. */
  private async complete(params: InlineCompletionParams, token: CancellationToken): Promise<CompletionAnswer> {
    const { textDocument, position } = params;
    const { uri } = textDocument;
    const document = this.documents.get(uri);
    if (!document) throw badRequest(`${uri} is not open.`, "Send textDocument/didOpen first.");
    if (!Position.is(position)) throw badRequest("The position is not valid.", "Send a line and a character from 0.");

    this.asking?.cancel.abort();
    if (token.isCancellationRequested) return { items: [] };
    const cancel = new AbortController();
    this.asking = { uri, cancel };
    token.onCancellationRequested(() => cancel.abort());

    const overtaken = new Promise<CompletionAnswer>((resolve) => {
      cancel.signal.addEventListener("abort", () => resolve({ items: [] }));
    });
    const selected = (params.context as InlineCompletionContext | undefined)?.selectedCompletionInfo;
    this.seat ??= this.service.takeSeat();
    const place = { client: this.seat.number, document, position, name: nameOf(uri, this.folders), selected };
    return Promise.race([overtaken, this.service.complete(place, this.overrides, cancel.signal)]);
  }
}
