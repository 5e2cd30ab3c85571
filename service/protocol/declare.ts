// Declares a client's message by its name. The type of its parameters comes from schemas.ts.
import { NotificationType, RequestType, RequestType0 } from "vscode-languageserver-protocol";
import type { Problem } from "../base/errors";
import type { Method, Params } from "./schemas";

/** The library's types, with the name and the result kept where a handler's types can be inferred from them. */
export interface Declared<Name extends string, Result = void> {
  readonly method: Name;
  /** Never set. */
  readonly resultType?: [Result];
}

type Request<Name extends Method, Result> = RequestType<Params<Name>, Result, Problem> & Declared<Name, Result>;
type BareRequest<Name extends string, Result> = RequestType0<Result, Problem> & Declared<Name, Result>;
type Notification<Name extends Method> = NotificationType<Params<Name>> & Declared<Name>;

export function request<Name extends Method>(method: Name): { returning<Result>(): Request<Name, Result> } {
  return { returning: <Result>() => new RequestType(method) as Request<Name, Result> };
}

export function requestWithoutParams<Name extends string>(
  method: Name,
): { returning<Result>(): BareRequest<Name, Result> } {
  return { returning: <Result>() => new RequestType0(method) as BareRequest<Name, Result> };
}

export function notification<Name extends Method>(method: Name): Notification<Name> {
  return new NotificationType(method) as Notification<Name>;
}
