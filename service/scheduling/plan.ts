// Chooses the next batch. It does no I/O and leaves the cache alone, but a generation may note what it has proposed.
import type { Feed, Token } from "../engine/engine";
import { GUESSES_MAX } from "../engine/kernels";
import type { Generation, Proposal } from "./generation";

/**
 * A job with no more than this left to compute is decoding: it answers a key, or generates. The rest are prefilling.
 */
const DECODE_TOKENS_MAX = 16;
/** After a wrong guess, recurrent state computes the right ones again. That is part of generating too. */
const GENERATING_TOKENS_MAX = GUESSES_MAX;

/** A job that is on the device, and so can take part in a step. */
export interface Runnable {
  generation: Generation;
  sequence: number;
  /** How many of its tokens are computed. */
  position: number;
  /** The step must not take it past this length, where a checkpoint is due. */
  stopAt: number;
  /** Tokens that may well come next, for a generation that has no guesses of its own. */
  draft?: Token[];
}

export interface StepBudget {
  totalTokens: number;
  /** The part of the total that prefilling jobs may have. */
  prefillTokens: number;
  picks: number;
  /** The most that a generation may propose. A draft has been sized already. */
  guessesPerJob: number;
}

export interface PlannedFeed<R> {
  runnable: R;
  feed: Feed;
  isPrefill: boolean;
  /** Set if the engine could go on from this feed by itself. */
  stops?: Proposal["stops"];
}

export function isDecoding({ generation, position }: Runnable): boolean {
  return generation.tokens.length - position <= (generation.generated > 0 ? GENERATING_TOKENS_MAX : DECODE_TOKENS_MAX);
}

/** Decoding jobs go first, and prefill gets what is left. Both keep the order given. */
export function planStep<R extends Runnable>(runnables: readonly R[], budget: StepBudget): PlannedFeed<R>[] {
  const planned: PlannedFeed<R>[] = [];
  let { totalTokens, prefillTokens, picks } = budget;

  const decoding = runnables.filter(isDecoding);
  const prefilling = runnables.filter((runnable) => !isDecoding(runnable));
  for (const runnable of [...decoding, ...prefilling]) {
    const { generation, sequence, position, stopAt } = runnable;
    const isPrefill = !isDecoding(runnable);
    const room = Math.min(totalTokens, isPrefill ? prefillTokens : Infinity, stopAt - position);
    // A prompt's last token is computed only in a step that can pick after it.
    const end = Math.min(position + room, generation.tokens.length - (picks > 0 ? 0 : 1));
    if (end <= position) continue;

    const feed: Feed = { sequence, position, tokens: generation.tokens.slice(position, end), required: [] };
    let runStops: Proposal["stops"];
    // Once every known token is in the step, the engine can pick after them, and after any guesses.
    if (end === generation.tokens.length) {
      const guessesMax = Math.min(room - feed.tokens.length, picks - 1);
      const { guesses, required, sampling, logitsKept, stops } = generation.propose(
        Math.min(budget.guessesPerJob, guessesMax),
      );
      const draft = guesses.length > 0 ? [] : (runnable.draft?.slice(0, guessesMax) ?? []);
      feed.tokens.push(...guesses, ...draft);
      feed.required = required.concat(draft.map(() => ""));
      if (sampling) feed.sampling = sampling;
      if (logitsKept) feed.logitsKept = logitsKept;
      if (stops && feed.required.length === 1) runStops = { ...stops, picks: Math.min(stops.picks, stopAt - end + 1) };
    }
    planned.push({ runnable, feed, isPrefill, stops: runStops });
    totalTokens -= feed.tokens.length;
    if (isPrefill) prefillTokens -= feed.tokens.length;
    picks -= feed.required.length;
  }
  return planned;
}
