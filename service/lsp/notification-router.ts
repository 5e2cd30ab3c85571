import type { ParsedParams } from "../protocol/schemas";
import { parseParams } from "./validation";

/** Passes each valid notification to its handler. Unknown ones are ignored, as LSP asks. */
export class NotificationRouter {
  /** Gets the parameters of a known notification that is not valid. There is no way to answer it. */
  onInvalid?: (params: unknown) => void;

  private readonly handlers = new Map<string, (params: never) => void>();

  on<Name extends string>({ method }: { method: Name }, handler: (params: ParsedParams<Name>) => void): void {
    this.handlers.set(method, handler);
  }

  dispatch(method: string, given: unknown): void {
    const handler = this.handlers.get(method);
    if (!handler) return;
    const { params, error } = parseParams(method, given);
    if (error) this.onInvalid?.(given);
    else handler(params as never);
  }
}
