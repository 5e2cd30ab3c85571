import type { Command } from "commander";

type Action = Parameters<Command["action"]>[0];

/** Loading every command takes longer than most of them take to run, so each is loaded when it is called. */
export function lazily<Name extends string>(load: () => Promise<Record<NoInfer<Name>, Action>>, name: Name): Action {
  return async function (...args: unknown[]) {
    await (await load())[name].apply(this, args);
  };
}
