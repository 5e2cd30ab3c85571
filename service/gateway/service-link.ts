import type { Socket } from "node:net";
import {
  type CancellationToken,
  CancellationTokenSource,
  type MessageConnection,
} from "vscode-languageserver-protocol";
import { rpcOver } from "../client/transport";
import { ChatProgress, type Progress } from "../protocol/chat";
import { fromResponseError } from "../protocol/messages";
import type { Params } from "../protocol/schemas";
import { Generate, type Generated, Infill, type Infilled } from "../protocol/serving";

export type GenerateRequest = Omit<Params<"pilotlight/generate">, "id">;

/** One connection to the service, which keeps that and its cache alive. After a loss, the next request makes another. */
export class ServiceLink implements Disposable {
  private connection?: Promise<MessageConnection>;
  private readonly listeners = new Map<string, (progress: Progress) => void>();
  private nextId = 0;

  constructor(private readonly dial: () => Promise<Socket>) {}

  connect(): Promise<MessageConnection> {
    return (this.connection ??= this.open().catch((error: unknown) => {
      this.connection = undefined;
      throw error;
    }));
  }

  /** These throw the signal's reason if it aborts. */
  async generate(
    request: GenerateRequest,
    signal: AbortSignal,
    onProgress: (progress: Progress) => void,
  ): Promise<Generated> {
    const id = String(this.nextId++);
    this.listeners.set(id, onProgress);
    try {
      return await this.ask(signal, (connection, token) => connection.sendRequest(Generate, { ...request, id }, token));
    } finally {
      this.listeners.delete(id);
    }
  }

  infill(params: Params<"pilotlight/infill">, signal: AbortSignal): Promise<Infilled> {
    return this.ask(signal, (connection, token) => connection.sendRequest(Infill, params, token));
  }

  [Symbol.dispose](): void {
    this.connection?.then((connection) => connection.dispose()).catch(() => undefined);
  }

  private async ask<Result>(
    signal: AbortSignal,
    send: (connection: MessageConnection, token: CancellationToken) => Promise<Result | null>,
  ): Promise<Result> {
    const connection = await this.connect();
    signal.throwIfAborted();
    const source = new CancellationTokenSource();
    signal.addEventListener("abort", () => source.cancel());
    const result = await send(connection, source.token).catch((error: unknown) => {
      throw fromResponseError(error);
    });
    if (result === null) throw signal.reason;
    return result;
  }

  private async open(): Promise<MessageConnection> {
    const connection = rpcOver(await this.dial());
    connection.onNotification(ChatProgress, ({ id, ...progress }) => this.listeners.get(id)?.(progress));
    connection.onDispose(() => (this.connection = undefined));
    connection.listen();
    return connection;
  }
}
