// One client's LSP conversation. It uses a bare JSON-RPC connection: the LSP server library ends the
// whole process when a client exits, which a shared service must survive.
import type { Socket } from "node:net";
import {
  DidChangeWorkspaceFoldersNotification,
  ExitNotification,
  type InitializeParams,
  InitializeRequest,
  type InitializeResult,
  ShutdownRequest,
  TextDocumentSyncKind,
} from "vscode-languageserver-protocol";
import { type ClientOptions, GetStatus, Hello, Intent, StatusChanged, Stop } from "../protocol/messages";
import { SetServerKeys } from "../protocol/team";
import { rpcOver } from "../client/transport";
import { VERSION } from "../base/version";
import { tell } from "./answers";
import { serveApply } from "./apply-link";
import { serveChat } from "./chat-link";
import { Client } from "./client";
import { CompletionLink } from "./completion-link";
import type { LastingLeases } from "./lasting-leases";
import { ResidencyLink } from "./residency-link";
import { screenClient } from "./screen";
import type { Service } from "./service";
import { serveSettings } from "./settings-link";
import { foldersOf } from "./workspace-folders";

/** Minutes of a streamed answer, so a window that is paused for a while loses nothing. */
const UNREAD_BYTES_MAX = 8 << 20;

export class ClientLink {
  private readonly completion: CompletionLink;
  private readonly residency: ResidencyLink;
  private readonly client: Client;
  private watchesStatus = false;

  constructor(socket: Socket, service: Service, leases: LastingLeases, stop: () => Promise<void>) {
    const connection = rpcOver(socket, { unreadBytesMax: UNREAD_BYTES_MAX, screen: screenClient });
    const client = (this.client = new Client(connection));
    this.completion = new CompletionLink(connection, service, client);
    const tellStatus = (): void => {
      if (this.watchesStatus) tell(connection, StatusChanged, service.status(client.serverKeys));
    };

    connection.onRequest(InitializeRequest.type, (params) => this.initialize(params));
    connection.onNotification(DidChangeWorkspaceFoldersNotification.type, ({ event }) => client.folders.change(event));
    connection.onNotification(SetServerKeys, ({ keys }) => {
      client.serverKeys = keys;
      tellStatus();
    });
    connection.onRequest(ShutdownRequest.method, () => null);
    connection.onNotification(ExitNotification.type, () => void socket.end());

    connection.onRequest(Hello, () => ({ version: VERSION, pid: process.pid }));
    connection.onRequest(GetStatus, async () => {
      await service.steward.card.recheckHolders();
      return service.status(client.serverKeys);
    });
    connection.onNotification(Intent, ({ uri, position, selectionEnd, role }) => {
      const waking =
        role === "chat"
          ? service.anticipateChat(client.overrides())
          : this.completion.anticipate(uri, position, selectionEnd);
      // The key that follows will report whatever is wrong.
      waking.catch(() => undefined);
    });
    serveChat(connection, service, client);
    serveApply(connection, service, client);
    serveSettings(connection, service, client);
    this.residency = new ResidencyLink(connection, service, client, leases);
    connection.onRequest(Stop, () => stop().then(() => null));

    service.events.on("statusChanged", tellStatus);
    connection.onDispose(() => {
      service.events.off("statusChanged", tellStatus);
      this.completion[Symbol.dispose]();
    });
    connection.listen();
  }

  private initialize(params: InitializeParams): InitializeResult {
    const options = params.initializationOptions as ClientOptions | null | undefined;
    this.client.folders.change({ added: foldersOf(params), removed: [] });
    this.client.settings.replace(options?.settings);
    this.client.sharesProject = options?.sharesProject ?? false;
    const { capabilities } = params as Partial<InitializeParams>;
    this.residency.countAsWindow({ showsMessages: capabilities?.window !== undefined });
    this.watchesStatus = options?.watchStatus ?? false;
    return {
      serverInfo: { name: "pilotlight", version: VERSION },
      capabilities: {
        positionEncoding: "utf-16",
        textDocumentSync: { openClose: true, change: TextDocumentSyncKind.Incremental },
        notebookDocumentSync: { notebookSelector: [{ notebook: "*" }] },
        workspace: { workspaceFolders: { supported: true, changeNotifications: true } },
        inlineCompletionProvider: true,
      },
    };
  }
}
