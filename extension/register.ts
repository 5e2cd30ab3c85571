import { commands, Disposable } from "vscode";
import { complain } from "./notices";

/** Registers commands whose failures are shown with cause and remedy. */
export function registerAll(handlers: Record<string, (...args: never[]) => unknown>): Disposable {
  const registered = Object.entries(handlers).map(([name, run]) =>
    commands.registerCommand(name, async (...args: never[]) => {
      try {
        await run(...args);
      } catch (error) {
        void complain(error);
      }
    }),
  );
  return Disposable.from(...registered);
}
