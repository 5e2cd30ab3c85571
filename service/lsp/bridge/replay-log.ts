import {
  DidChangeConfigurationNotification,
  Message,
  type NotificationMessage,
  type RequestMessage,
  type ResponseMessage,
} from "vscode-languageserver-protocol";
import { EndLease, FocusChanged, Initialize, Lend, LendIfMatching } from "../../protocol/messages";
import type { Params } from "../../protocol/schemas";
import { SetServerKeys } from "../../protocol/team";
import { ClientSettings } from "../../settings/client-settings";
import { OpenDocuments } from "../../workspace/documents";
import { foldersOf, WorkspaceFolders } from "../../workspace/workspace-folders";
import { serveDocuments } from "../documents";
import { NotificationRouter } from "../notification-router";
import { parseParams } from "../validation";

/** Starts the id of a request that the client did not make, and whose answer it must not get. */
const REPLAYED = "pilotlight-replayed-";

/** All that an LSP client has told the service and will not say again, kept for the service that follows an update. */
export class ReplayLog {
  private readonly notifications = new NotificationRouter();
  private readonly documents = new OpenDocuments();
  private readonly folders = new WorkspaceFolders();
  private readonly settings = new ClientSettings();
  private readonly latest = new Map<string, NotificationMessage>();
  private readonly leases = new Map<unknown, RequestMessage>();
  private readonly unanswered = new Map<RequestMessage["id"], RequestMessage>();
  private initialize?: RequestMessage;

  constructor() {
    const { notifications, documents, folders } = this;
    serveDocuments(notifications, { documents, folders });
    notifications.on(DidChangeConfigurationNotification, ({ settings }) => this.settings.replace(settings));
    notifications.on(EndLease, ({ id }) => this.leases.delete(id));
    // Each of these replaces the last of its kind.
    for (const { method } of [FocusChanged, SetServerKeys])
      notifications.on({ method }, (params) => this.latest.set(method, { jsonrpc: "2.0", method, params }));
  }

  noteSent(message: Message): void {
    if (Message.isNotification(message)) this.notifications.dispatch(message.method, message.params);
    if (!Message.isRequest(message)) return;
    const { id, method, params } = message;
    this.unanswered.set(id, message);
    if (method === Lend.method || method === LendIfMatching.method) this.leases.set(leaseIdOf(message), message);
    const initialize = method === Initialize.method ? parseParams(Initialize.method, params).params : undefined;
    if (initialize) this.settings.replace(initialize.initializationOptions.settings);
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
    const failed = unanswered.filter((request) => request.method !== Initialize.method && !leases.includes(request));
    for (const { id } of failed) this.unanswered.delete(id);

    const again = (request: RequestMessage, index: number): RequestMessage => ({
      ...request,
      id: REPLAYED + String(index),
    });
    const initialize = this.initialize && {
      ...this.initialize,
      params: { ...(this.initialize.params as Params<"initialize">), workspaceFolders: this.folders.all },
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
    if (request.method !== Initialize.method || error) return;
    this.initialize = request;
    const { params } = parseParams(Initialize.method, request.params);
    if (params) this.folders.change({ added: foldersOf(params), removed: [] });
  }
}

function leaseIdOf({ params }: { params?: unknown }): unknown {
  return (params as { id?: unknown } | null | undefined)?.id;
}
