import type { Socket } from "node:net";
import { EventEmitter, type LogOutputChannel, type SecretStorage } from "vscode";
import type { LanguageClient } from "vscode-languageclient/node";
import { problemOf } from "../../service/base/errors";
import type { Home } from "../../service/base/home";
import { connectToService, hasSuccessor } from "../../service/client/connect";
import { wasStopped } from "../../service/client/service-record";
import { ChatProgress, type Progress } from "../../service/protocol/chat";
import { fromResponseError, GetStatus, SettingsChanged, StatusChanged } from "../../service/protocol/messages";
import { answerProjectRequests } from "../completion/project";
import type { SettingsSender } from "../settings/settings-sender";
import type { StatusItem } from "../status/status-item";
import { KeySender } from "./server-keys";

export interface LinkOptions {
  home: Home;
  distFolder: string;
  statusItem: StatusItem;
  output: LogOutputChannel;
  secrets: SecretStorage;
  settings: SettingsSender;
}

/**
 * This window's connection to the shared service. A lost connection is made again only when something needs it, so that
 * `pilotlight stop` is not undone at once. The exception is a service that a newer version has replaced.
 */
export class ServiceLink {
  /** False while it is still connecting, too. */
  isConnected = false;

  private client?: Promise<LanguageClient>;
  private socket?: Socket;
  private pendingRequests = 0;

  private readonly connected = new EventEmitter<void>();
  /** Fires for each new connection. Listeners must send their state again, since the service may be a new one. */
  readonly onDidConnect = this.connected.event;

  private readonly lost = new EventEmitter<void>();
  /** The service ended, and no other took its place. */
  readonly onDidLoseService = this.lost.event;

  private readonly chatProgress = new EventEmitter<Progress & { id: string }>();
  readonly onChatProgress = this.chatProgress.event;

  private readonly settingsDelivered = new EventEmitter<void>();
  readonly onDidDeliverSettings = this.settingsDelivered.event;

  constructor(private readonly options: LinkOptions) {}

  get isSnoozed(): boolean {
    return this.options.statusItem.situation.isSnoozed === true;
  }

  get hasPendingRequests(): boolean {
    return this.pendingRequests > 0;
  }

  /** Connects, and shows a failure in the status bar. */
  async join(): Promise<void> {
    await this.attempt(() => Promise.resolve());
  }

  connect(): Promise<LanguageClient> {
    if (this.client) return this.client;
    const client = this.start().catch((error: unknown) => {
      if (this.client === client) this.client = undefined;
      throw error;
    });
    return (this.client = client);
  }

  /** The service treats a closed socket as a client that left; no goodbye is needed. False if there was no connection. */
  disconnect(): boolean {
    if (!this.socket) return false;
    this.socket.destroy();
    // The socket's close event comes later, and until then `connect` must not return the dead client.
    this.forgetClient();
    return true;
  }

  /** Runs `action`, and shows its failure in the status bar, unless a stop cut it short. */
  async attempt<T>(action: (client: LanguageClient) => Promise<T>): Promise<T | undefined> {
    let client: LanguageClient | undefined;
    try {
      client = await this.connect();
      return await action(client);
    } catch (error) {
      const wasCutShort = client !== undefined && wasStopped(this.options.home);
      if (!wasCutShort) this.options.statusItem.update({ problem: problemOf(fromResponseError(error)) });
      return undefined;
    }
  }

  /** For messages that matter too little to start a service or to report a failure. */
  ifConnected(send: (client: LanguageClient) => Promise<unknown>): void {
    this.client?.then(send).catch(() => undefined);
  }

  setSnoozed(isSnoozed: boolean): Promise<void> {
    this.options.statusItem.update({ isSnoozed });
    return this.applySettings();
  }

  async applySettings(): Promise<void> {
    this.options.statusItem.update({ problem: undefined });
    await this.attempt((client) => this.deliverSettings(client));
  }

  /** Unlike `applySettings`, it starts no service. */
  redeliverSettings(): void {
    this.ifConnected((client) => this.deliverSettings(client));
  }

  private async deliverSettings(client: LanguageClient): Promise<void> {
    await this.options.settings.deliver(client);
    this.settingsDelivered.fire();
  }

  private forgetClient(): void {
    this.socket = undefined;
    this.client = undefined;
    this.isConnected = false;
    this.options.statusItem.update({ status: undefined });
  }

  private async whilePending<Result>(request: Promise<Result>): Promise<Result> {
    this.pendingRequests++;
    try {
      return await request;
    } finally {
      this.pendingRequests--;
    }
  }

  private async rejoin(): Promise<void> {
    if (await hasSuccessor(this.options.home)) await this.join();
    else this.lost.fire();
  }

  private async start(): Promise<LanguageClient> {
    const { home, distFolder, statusItem, output, secrets } = this.options;
    const socket = (this.socket = await connectToService(home, distFolder));
    socket.once("close", () => {
      if (this.socket !== socket) return; // `disconnect` closed it
      // After a failed start, another try would only fail again.
      if (this.isConnected) void this.rejoin();
      this.forgetClient();
    });

    // The largest library here, so it is loaded once the editor has finished activating us.
    const { languageClientOver } = await import("./language-client");
    const options = { watchStatus: true, sharesProject: true };
    const client = languageClientOver(socket, options, output, (request) => this.whilePending(request));
    const keySender = new KeySender(secrets, client);
    const keyChanges = secrets.onDidChange(() => {
      statusItem.update({ problem: undefined });
      void keySender.deliver();
    });
    socket.once("close", () => void keyChanges.dispose());
    client.onNotification(StatusChanged, (status) => {
      statusItem.update({ status, problem: undefined });
      void keySender.follow(status);
    });
    client.onNotification(SettingsChanged, () => void this.deliverSettings(client));
    client.onNotification(ChatProgress, (progress) => this.chatProgress.fire(progress));
    answerProjectRequests(client);
    await client.start();
    this.isConnected = !socket.destroyed;
    this.connected.fire();

    const fetchStatus = async (): Promise<void> => {
      const status = await client.sendRequest(GetStatus);
      statusItem.update({ status, problem: undefined });
      await keySender.follow(status);
    };
    // Settings go before any code does, since the user may have changed a server's address while the editor was closed.
    await Promise.all([fetchStatus(), this.deliverSettings(client)]);
    // The settings may have changed the status.
    await fetchStatus();
    return client;
  }
}
