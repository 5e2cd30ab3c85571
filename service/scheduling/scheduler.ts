import { Mutex } from "async-mutex";
import { type PrefixCache, SEQUENCE } from "../cache/prefix-cache";
import type { Feed } from "../engine/engine";
import { PilotlightError } from "../protocol/errors";
import type { Counters } from "../protocol/messages";
import type { Generation, Usage } from "./generation";

const WAITING_MAX = 256;

export interface StepLimits {
  stepTokens: number;
  guessesMax: number;
}

/** Runs generations in turn, a step at a time, so that a cancelled one stops within a step. */
export class Scheduler {
  private readonly turn = new Mutex();
  private waiting = 0;

  constructor(
    private readonly cache: PrefixCache,
    private readonly limits: StepLimits,
    private readonly counters: Counters,
  ) {}

  /** Resolves when the generation has finished or `signal` has cancelled it. What was computed stays cached. */
  async run(generation: Generation, signal: AbortSignal): Promise<Usage> {
    if (this.waiting >= WAITING_MAX) {
      throw new PilotlightError("busy", { problem: `${WAITING_MAX} requests are waiting.`, remedy: "Try again." });
    }
    this.waiting++;
    return this.turn.runExclusive(() => {
      this.waiting--;
      return this.drive(generation, signal);
    });
  }

  private async drive(generation: Generation, signal: AbortSignal): Promise<Usage> {
    const usage: Usage = { promptTokensComputed: 0, promptTokensReused: 0, tokensGenerated: 0 };
    const count = (counter: keyof Usage, tokens: number): void => {
      usage[counter] += tokens;
      this.counters[counter] += tokens;
    };
    if (signal.aborted) return usage;

    const { tokens, finished } = generation;
    count("promptTokensReused", finished ? tokens.length : this.cache.resumePosition(tokens));
    while (!generation.finished && !(signal.aborted as boolean)) {
      const feed = planStep(generation, this.cache.resumePosition(generation.tokens), this.limits);
      const picks = await this.cache.compute(feed);

      const generatedBefore = generation.generated;
      if (generatedBefore === 0) count("promptTokensComputed", feed.tokens.length);
      const guesses = feed.tokens.slice(feed.tokens.length - picks.length + 1);
      for (const [index, pick] of picks.entries()) {
        generation.accept(pick);
        if (pick !== guesses[index]) break;
      }
      count("tokensGenerated", generation.generated - generatedBefore);
    }
    return usage;
  }
}

/** The next slice of the prompt, or, once the rest of it fits in a step, that rest with the guesses and picks. */
function planStep(generation: Generation, position: number, limits: StepLimits): Feed {
  const known = generation.tokens.slice(position, position + limits.stepTokens);
  if (position + known.length < generation.tokens.length) {
    return { sequence: SEQUENCE, position, tokens: known, required: [] };
  }
  const { guesses, required } = generation.propose(Math.min(limits.guessesMax, limits.stepTokens - known.length));
  return { sequence: SEQUENCE, position, tokens: [...known, ...guesses], required };
}
