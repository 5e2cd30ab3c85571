// Speculative decoding: a draft of likely next tokens is checked in one step. It is copied from earlier text if that
// promises a gain, and otherwise comes from the draft model, if there is one.
import type { Clock } from "../../base/clock";
import type { Choice, Token } from "../../engine/engine";
import type { DraftHints } from "../generation";
import { movingAverage } from "../moving-average";
import type { Runnable } from "../plan";
import type { DraftedEngine } from "./drafted-engine";
import { RepeatAccuracy } from "./repeat-accuracy";
import { findRepeats } from "./repeats";
import { StepCosts } from "./step-costs";

/** With the known token these make steps of 2, 4, 8 and 16, which kernels like best. */
const DRAFT_LENGTHS = [1, 3, 7, 15];
const DRAFT_LENGTH_MAX = Math.max(...DRAFT_LENGTHS);
const MODEL_DRAFT_LENGTH_MAX = 7;
/** The least speed-up that a draft must promise. Odds and costs are only estimates. */
const GAIN_MIN = 1.15;
const GAIN_SMOOTHING = 0.25;
/** For how many steps a draft model is left out once it has cost more than it saved. It doubles each time in a row. */
const REST_STEPS = { min: 32, max: 1024 };

export interface Speculation {
  /** Empty where guessing would lose. */
  draft: Token[];
  /** Learns from the step that checked the draft. */
  conclude(picks: readonly Choice[], stepMs: number): void;
}

/** Decides, from measured odds and costs, what to guess in each step and whether to guess at all. */
export class Speculator {
  private readonly costs = new StepCosts();
  private readonly repeatAccuracy = new RepeatAccuracy();
  private readonly model = { gain: GAIN_MIN, restSteps: REST_STEPS.min, stepsToRest: 0 };

  constructor(
    private readonly clock: Pick<Clock, "nowMs">,
    private readonly drafted?: Pick<DraftedEngine, "guess">,
  ) {}

  async begin(runnable: Runnable): Promise<Speculation | undefined> {
    const { generation, position } = runnable;
    const hints = generation.draftHints?.();
    if (!hints) return undefined;
    const known = generation.tokens.length - position;

    const repeats = findRepeats(generation.tokens, hints.earlierOutputs, DRAFT_LENGTH_MAX);
    const repeatedTokens = repeats.map(({ token }) => token);
    const odds = repeats.map((repeat) => this.repeatAccuracy.of(repeat));
    const repeated = this.bestPartOf(repeatedTokens, odds, known, hints);
    const startMs = this.clock.nowMs();
    const modelled = repeated.length === 0 ? await this.askModel(runnable, known, hints) : undefined;
    const draftMs = this.clock.nowMs() - startMs;
    const draft = modelled ?? repeated;

    return {
      draft,
      conclude: (picks, stepMs) => {
        if (modelled) this.judgeModel(picks.length * this.costs.of(known), draftMs + stepMs);
        this.costs.note(known + draft.length, stepMs);
        // A pick shows whether the repeat was right even if it was not tried, so the odds are learned for free.
        for (const [index, repeat] of repeats.slice(0, picks.length).entries()) {
          const isRight = picks[index]?.token === repeat.token;
          this.repeatAccuracy.note(repeat, isRight);
          if (!isRight) break;
        }
      },
    };
  }

  /**
   * The start of `draft` that promises the most tokens for its time. `odds` has each token's chance of being right, and
   * `known` is how many tokens the step must compute anyway.
   */
  private bestPartOf(draft: Token[], odds: number[], known: number, hints: DraftHints): Token[] {
    if (this.costs.plainMs === undefined) return [];
    const gainOf = (length: number): number => {
      let expectedTokens = 1;
      let chanceAllRight = 1;
      for (const chance of odds.slice(0, length)) {
        chanceAllRight *= chance;
        expectedTokens += chanceAllRight;
      }
      const costWithoutDraft = this.costs.of(known) + expectedTokens - 1;
      return costWithoutDraft / this.costs.of(known + length);
    };
    const bestLengthUpTo = (limit: number): number => {
      let best = 0;
      for (const usual of DRAFT_LENGTHS) {
        const length = Math.min(usual, limit);
        if (gainOf(length) > Math.max(GAIN_MIN, gainOf(best))) best = length;
      }
      return best;
    };
    // `usefulLength` runs the feature's filters, so it is asked only about a draft that is worth trying.
    const wanted = draft.slice(0, bestLengthUpTo(Math.max(0, Math.min(draft.length, hints.tokensMax))));
    return wanted.slice(0, bestLengthUpTo(hints.usefulLength?.(wanted) ?? wanted.length));
  }

  private async askModel(runnable: Runnable, known: number, hints: DraftHints): Promise<Token[] | undefined> {
    const isReady = this.costs.plainMs !== undefined && hints.tokensMax > 0;
    if (!this.drafted || !isReady || this.model.stepsToRest-- > 0) return undefined;
    const { sequence, position, generation } = runnable;
    const feed = { sequence, position, tokens: generation.tokens.slice(position) };
    const guesses = await this.drafted.guess(feed, Math.min(MODEL_DRAFT_LENGTH_MAX, hints.tokensMax));
    const draft = guesses.map(({ token }) => token);
    const odds = guesses.map(({ probability }) => probability);
    return this.bestPartOf(draft, odds, known, hints);
  }

  /** Rests the draft model if it costs more than it saves. `ms` includes its own time, even if no guess was tried. */
  private judgeModel(plainStepsSpared: number, ms: number): void {
    const { model } = this;
    model.gain = movingAverage(model.gain, (plainStepsSpared * (this.costs.plainMs ?? 0)) / (ms || 1), GAIN_SMOOTHING);
    if (model.gain > GAIN_MIN) model.restSteps = REST_STEPS.min;
    if (model.gain >= 1) return;
    model.stepsToRest = model.restSteps;
    model.restSteps = Math.min(REST_STEPS.max, 2 * model.restSteps);
    model.gain = GAIN_MIN;
  }
}
