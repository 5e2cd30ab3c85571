import { commands, Disposable } from "vscode";
import { withTryAgain } from "./notices";

/** Registers commands whose failures are shown with cause and remedy. */
export function registerCommands(handlers: Record<string, (...args: never[]) => unknown>): Disposable {
  const registered = Object.entries(handlers).map(([name, run]) =>
    commands.registerCommand(name, (...args: never[]) => withTryAgain(() => run(...args))),
  );
  return Disposable.from(...registered);
}
