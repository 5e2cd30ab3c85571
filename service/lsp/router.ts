import {
  type CancellationToken,
  ErrorCodes,
  type MessageConnection,
  type NotificationType,
  ResponseError,
} from "vscode-languageserver-protocol";
import { PilotlightError } from "../base/errors";
import { log } from "../privacy/log";
import type { Declared } from "../protocol/declare";
import { toResponseError } from "../protocol/messages";
import type { ParsedParams } from "../protocol/schemas";
import { NotificationRouter } from "./notification-router";
import { parseParams } from "./validation";

/** Well under the scheduler's queue, so that no one client can fill that. */
const REQUESTS_MAX = 64;
/** Without a reason, each abort would build an exception and its stack. */
const CANCELLED = "cancelled";

/** `signal` aborts when the client cancels the request, or leaves. */
type RequestHandler<Params, Result> = (params: Params, signal: AbortSignal) => Result | Promise<Result>;

/** One client's messages. A handler gets only valid parameters, and what it throws reaches the client as cause and remedy. */
export class Router {
  readonly notifications = new NotificationRouter();

  private readonly handlers = new Map<string, RequestHandler<never, unknown>>();
  private readonly running = new Set<AbortController>();

  constructor(private readonly connection: MessageConnection) {
    connection.onRequest((method, params, token) => this.answer(method, params, token));
    connection.onNotification((method, params) => this.notifications.dispatch(method, params));
    connection.onDispose(() => {
      for (const request of this.running) request.abort(CANCELLED);
    });
  }

  onRequest<Name extends string, Result>(
    { method }: Declared<Name, Result>,
    handler: RequestHandler<ParsedParams<Name>, NoInfer<Result>>,
  ): void {
    this.handlers.set(method, handler);
  }

  /** Calls `cleanUp` when the client has gone. */
  onClose(cleanUp: () => void): void {
    this.connection.onDispose(cleanUp);
  }

  /** Never fails. If the client has gone, the library throws or rejects, depending on how long ago that was. */
  notify<Params>(type: NotificationType<Params>, params: Params): void {
    const send = async (): Promise<void> => this.connection.sendNotification(type.method, params);
    send().catch(() => undefined);
  }

  private async answer(method: string, given: unknown, token: CancellationToken): Promise<unknown> {
    const handler = this.handlers.get(method);
    if (!handler) throw new ResponseError(ErrorCodes.MethodNotFound, `Unhandled method ${method}`);
    if (this.running.size >= REQUESTS_MAX) throw toResponseError(tooManyRequests());
    const { params, error } = parseParams(method, given);
    if (error) throw toResponseError(error);

    const request = new AbortController();
    if (token.isCancellationRequested) request.abort(CANCELLED);
    token.onCancellationRequested(() => request.abort(CANCELLED));
    this.running.add(request);
    try {
      return await handler(params as never, request.signal);
    } catch (failure) {
      if (!(failure instanceof PilotlightError)) log(failure);
      throw toResponseError(failure);
    } finally {
      this.running.delete(request);
    }
  }
}

function tooManyRequests(): PilotlightError {
  return new PilotlightError("busy", {
    problem: `This client has ${REQUESTS_MAX} requests under way.`,
    remedy: "Wait for an answer, or cancel some.",
  });
}
