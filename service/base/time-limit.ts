// For globs that other people wrote. No check of the input rules out a slow case, so it is cut short.
import { type Context, createContext, Script } from "node:vm";

export const OUT_OF_TIME = Symbol("out of time");

const TRIES_MAX = 3;

let runner: { script: Script; context: Context } | undefined;

/**
 * The limit is on the clock, which also runs while this process is paused or starved. So `work`, which must be safe to
 * repeat, is tried again if it has had less than half of the limit on a core.
 */
export function withinMs<T>(limitMs: number, work: () => T): T | typeof OUT_OF_TIME {
  const before = process.cpuUsage();
  for (let tries = 1; ; tries++) {
    const result = runOnce(limitMs, work);
    if (result !== OUT_OF_TIME || tries === TRIES_MAX) return result;
    const { user, system } = process.cpuUsage(before);
    if ((user + system) / 1000 >= limitMs / 2) return result;
  }
}

/** Interrupts even a regular expression. It costs a short-lived thread, so it is not for every keystroke. */
function runOnce<T>(limitMs: number, work: () => T): T | typeof OUT_OF_TIME {
  const { script, context } = (runner ??= { script: new Script("work()"), context: createContext() });
  context.work = work;
  try {
    return script.runInContext(context, { timeout: limitMs }) as T;
  } catch (error) {
    // It is made in the other context, so it is no instance of our Error.
    if ((error as { code?: string } | null)?.code === "ERR_SCRIPT_EXECUTION_TIMEOUT") return OUT_OF_TIME;
    throw error;
  } finally {
    context.work = undefined;
  }
}
