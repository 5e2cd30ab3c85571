import {
  DidChangeConfigurationNotification,
  DidChangeWorkspaceFoldersNotification,
  type DidChangeWorkspaceFoldersParams,
  type InitializeParams,
  InitializeRequest,
  Message,
  type NotificationMessage,
  type RequestMessage,
  type ResponseMessage,
} from "vscode-languageserver-protocol";
import { type ClientOptions, EndLease, FocusChanged, Lend, LendIfMatching } from "../protocol/messages";
import { SetServerKeys } from "../protocol/team";
import { ClientSettings } from "../server/client-settings";
import { OpenDocuments } from "../server/documents";
import { usableFormOf } from "../server/screen";
import { foldersOf, WorkspaceFolders } from "../server/workspace-folders";

/** Starts the id of a request that the client did not make, and whose answer it must not get. */
const REPLAYED = "pilotlight-replayed-";
/** Each of these replaces the last of its kind. */
const STANDING = [FocusChanged.method, SetServerKeys.method];

/** All that an LSP client has told the service and will not say again, kept for the service that follows an update. */
export class LspState {
  private readonly handlers = new Map<string, (params: never) => void>();
  private readonly documents: OpenDocuments;
  private readonly folders = new WorkspaceFolders();
  private readonly settings = new ClientSettings();
  private readonly latest = new Map<string, NotificationMessage>();
  private readonly leases = new Map<unknown, RequestMessage>();
  private readonly unanswered = new Map<RequestMessage["id"], RequestMessage>();
  private initialize?: RequestMessage;

  constructor() {
    const onNotification = ({ method }: { method: string }, handler: (params: never) => void): unknown =>
      this.handlers.set(method, handler);
    this.documents = new OpenDocuments({ onNotification }, () => undefined);
    onNotification(DidChangeWorkspaceFoldersNotification, ({ event }: DidChangeWorkspaceFoldersParams) =>
      this.folders.change(event),
    );
    onNotification(DidChangeConfigurationNotification, (params?: { settings?: unknown }) =>
      this.settings.replace(params?.settings),
    );
  }

  noteSent(sent: Message): void {
    const message = usableFormOf(sent);
    if (Message.isRequest(message)) {
      this.unanswered.set(message.id, message);
      if (message.method === InitializeRequest.method) this.settings.replace(optionsOf(message)?.settings);
      if (message.method === Lend.method || message.method === LendIfMatching.method)
        this.leases.set(leaseIdOf(message), message);
    } else if (Message.isNotification(message)) {
      const { method, params } = message;
      if (method === EndLease.method) this.leases.delete(leaseIdOf(message));
      if (STANDING.includes(method)) this.latest.set(method, message);
      this.handlers.get(method)?.(params as never);
    }
  }

  /** Returns whether the message is for the client. */
  noteReceived(message: Message): boolean {
    if (!Message.isResponse(message)) return true;
    const request = this.unanswered.get(message.id);
    this.unanswered.delete(message.id);
    if (request) this.noteAnswer(request, message);
    return !String(message.id).startsWith(REPLAYED);
  }

  /** What to send a new service. Work that was under way fails: its document may have changed since it was asked for. */
  replay(): { messages: Message[]; failed: RequestMessage[] } {
    const unanswered = [...this.unanswered.values()];
    const leases = [...this.leases.values()];
    const failed = unanswered.filter(
      (request) => request.method !== InitializeRequest.method && !leases.includes(request),
    );
    for (const { id } of failed) this.unanswered.delete(id);

    const again = (request: RequestMessage, index: number): RequestMessage => ({
      ...request,
      id: REPLAYED + String(index),
    });
    const initialize = this.initialize && {
      ...this.initialize,
      params: { ...(this.initialize.params as InitializeParams), workspaceFolders: this.folders.all },
    };
    const granted = leases.filter((request) => !unanswered.includes(request));
    const messages = [
      ...this.unanswered.values(),
      ...[...(initialize ? [initialize] : []), ...granted].map(again),
      ...this.latest.values(),
      ...this.settings.asNotifications(),
      ...this.documents.asOpenings(),
    ];
    return { messages, failed };
  }

  private noteAnswer(request: RequestMessage, { error, result }: ResponseMessage): void {
    if (this.leases.get(leaseIdOf(request)) === request && (error || result === false))
      this.leases.delete(leaseIdOf(request));
    if (request.method !== InitializeRequest.method || error) return;
    this.initialize = request;
    this.folders.change({ added: foldersOf(request.params as InitializeParams), removed: [] });
  }
}

function leaseIdOf({ params }: { params?: unknown }): unknown {
  return (params as { id?: unknown } | null | undefined)?.id;
}

function optionsOf({ params }: RequestMessage): ClientOptions | null | undefined {
  return (params as { initializationOptions?: ClientOptions | null } | null | undefined)?.initializationOptions;
}
