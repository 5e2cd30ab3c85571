import type { CancellationToken, MessageConnection, NotificationType } from "vscode-languageserver-protocol";
import { log } from "../privacy/log";
import { PilotlightError } from "../base/errors";
import { toResponseError } from "../protocol/messages";

/** Turns a handler's failure into an error that carries cause and remedy to the client. */
export async function explained<T>(answer: () => T | Promise<T>): Promise<T> {
  try {
    return await answer();
  } catch (error) {
    if (!(error instanceof PilotlightError)) log(error);
    throw toResponseError(error);
  }
}

/** A client that has gone needs no news. The library then throws or rejects, depending on how long ago it went. */
export function tell<Params>(connection: MessageConnection, type: NotificationType<Params>, params: Params): void {
  const send = async (): Promise<void> => connection.sendNotification(type.method, params);
  send().catch(() => undefined);
}

/** Aborts when the request is cancelled, or when its client has `gone`. */
export function signalOf(token: CancellationToken, gone: AbortSignal): AbortSignal {
  const cancel = new AbortController();
  if (token.isCancellationRequested) cancel.abort();
  token.onCancellationRequested(() => cancel.abort());
  return AbortSignal.any([cancel.signal, gone]);
}

export function badRequest(problem: string, remedy: string): PilotlightError {
  return new PilotlightError("bad-argument", { problem, remedy });
}

export function textOf(value: unknown, field: string): string {
  if (typeof value !== "string") throw badRequest(`"${field}" is not a string.`, "Send it as one.");
  return value;
}
