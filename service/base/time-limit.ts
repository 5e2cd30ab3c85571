// For other people's templates, globs and code. No check of the input rules out a slow case, and this ends one.
import { type Context, createContext, Script } from "node:vm";
import { LRUCache } from "lru-cache";

export const OUT_OF_TIME = Symbol("out of time");

/** A pattern with no groups or escapes, and no more stars and braces than this, is quick on any name. */
const CHOICES_MAX = 2;
const GLOB_MS = 250;
/** In a row. One alone may only mean that the machine was busy. */
const OVERRUNS_MAX = 2;
const ANSWERS_KEPT = 64;

let runner: { script: Script; context: Context } | undefined;

/** Interrupts even a regular expression. It costs a short-lived thread, so it is not for every keystroke. */
export function withinMs<T>(limitMs: number, work: () => T): T | typeof OUT_OF_TIME {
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

/** Globs such as `*a*a*a*a*b` backtrack for years. Where one runs out of time, the answer is `otherwise`. */
export function boundedGlob(
  pattern: string,
  compile: () => (text: string) => boolean,
  otherwise: boolean,
): (text: string) => boolean {
  if (!/[(+\\]/.test(pattern) && (pattern.match(/\*+|\{/g)?.length ?? 0) <= CHOICES_MAX) return compile();
  let isMatch: ((text: string) => boolean) | undefined;
  let overruns = 0;
  const answers = new LRUCache<string, boolean>({ max: ANSWERS_KEPT });
  return (text) => {
    if (overruns >= OVERRUNS_MAX) return otherwise;
    const answer = answers.get(text) ?? withinMs(GLOB_MS, () => (isMatch ??= compile())(text));
    overruns = answer === OUT_OF_TIME ? overruns + 1 : 0;
    if (answer === OUT_OF_TIME) return otherwise;
    answers.set(text, answer);
    return answer;
  };
}
