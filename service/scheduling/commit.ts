import type { Sequence } from "../cache/sequence";
import type { Choice, Feed } from "../engine/engine";
import type { Counters } from "../protocol/messages";
import type { Usage } from "./generation";
import type { Job } from "./job";
import type { Runnable } from "./plan";

export interface RunningJob extends Runnable {
  job: Job;
  state: Sequence;
}

/**
 * Records one job's part of a finished step, and hands its picks to the generation. Returns whether that went on with
 * exactly those tokens, and wants more.
 */
export function commit(
  { job, state, generation }: RunningJob,
  feed: Feed,
  picks: readonly Choice[],
  counters: Counters,
): boolean {
  state.append(feed.tokens);
  if (!job.hasStarted) count(job, "promptTokensReused", feed.position, counters);
  job.hasStarted = true;
  if (job.priority === "prefetch") counters.backgroundTokensComputed += feed.tokens.length;

  const generatedBefore = generation.generated;
  if (generatedBefore === 0) count(job, "promptTokensComputed", feed.tokens.length, counters);
  const guesses = feed.tokens.slice(feed.tokens.length - feed.required.length + 1);
  let goesOn = false;
  for (const [index, pick] of picks.entries()) {
    const lengthBefore = generation.tokens.length;
    generation.accept(pick);
    goesOn = generation.tokens.length === lengthBefore + 1 && !generation.finished;
    // A later pick stands only if the generation went on exactly as guessed.
    if (!goesOn || pick.token !== guesses[index]) break;
  }
  count(job, "tokensGenerated", generation.generated - generatedBefore, counters);
  return goesOn;
}

export function count(
  { usage, priority }: Pick<Job, "usage" | "priority">,
  counter: keyof Usage,
  tokens: number,
  counters: Counters,
): void {
  usage[counter] += tokens;
  if (priority !== "prefetch") counters[counter] += tokens;
}
