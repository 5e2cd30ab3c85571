import { commands, Disposable } from "vscode";
import { isTemporary, problemOf } from "../service/protocol/errors";
import { fromResponseError } from "../service/protocol/messages";
import { complain } from "./notices";

/** Registers commands whose failures are shown with cause and remedy, and can be tried again if they may pass. */
export function registerAll(handlers: Record<string, (...args: never[]) => unknown>): Disposable {
  const registered = Object.entries(handlers).map(([name, run]) => {
    const attempt = async (...args: never[]): Promise<void> => {
      try {
        await run(...args);
      } catch (error) {
        const buttons = isTemporary(problemOf(fromResponseError(error))) ? ["Try Again"] : [];
        void complain(error, ...buttons).then((choice) => (choice ? attempt(...args) : undefined));
      }
    };
    return commands.registerCommand(name, attempt);
  });
  return Disposable.from(...registered);
}
