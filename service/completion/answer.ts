import type { CompletionAnswer, Declined } from "../protocol/completion";
import type { Completion } from "./completer";

/** What the client is sent. `outcome` is undefined for a request that was cancelled or overtaken. */
export function answerOf(outcome: Completion | Declined | undefined, startMs: number, endMs: number): CompletionAnswer {
  if (!outcome) return { items: [] };
  if ("reason" in outcome) return { items: [], declined: outcome };
  const { items, layout, shortPrompt, typedThrough, withheld, server, usage, firstTokenAtMs } = outcome;
  const report = {
    layout,
    shortPrompt,
    typedThrough,
    withheld,
    server,
    ...usage,
    milliseconds: endMs - startMs,
    firstTokenMilliseconds: firstTokenAtMs === undefined ? undefined : firstTokenAtMs - startMs,
  };
  return { items, report };
}
