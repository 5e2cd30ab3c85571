import type { Choice, Token } from "../../engine/engine";
import type { Clock } from "../../base/clock";
import type { DraftHints } from "../generation";
import type { Runner } from "../plan";
import type { DraftedEngine } from "./drafted-engine";
import { RepeatOdds } from "./repeat-odds";
import { findRepeats } from "./repeats";
import { StepCosts } from "./step-costs";
import { movingAverage } from "./moving-average";

/** With the known token these make steps of 2, 4, 8 and 16, which kernels like best. */
const DRAFT_LENGTHS = [1, 3, 7, 15];
const DRAFT_LENGTH_MAX = Math.max(...DRAFT_LENGTHS);
const MODEL_DRAFT_LENGTH_MAX = 7;
/** Odds and costs are estimates, so a plan that barely wins on paper is not taken. */
const GAIN_MIN = 1.15;
const GAIN_SMOOTHING = 0.25;
/** Steps for which a losing draft model is left out. It doubles with each loss running. */
const REST_STEPS = { min: 32, max: 1024 };

export interface Speculation {
  /** Empty where guessing would lose. */
  draft: Token[];
  conclude(picks: readonly Choice[], stepMs: number): void;
}

/** Decides, from measured odds and costs, what to guess in each step and whether to guess at all. */
export class Speculator {
  private readonly costs = new StepCosts();
  private readonly repeatOdds = new RepeatOdds();
  private readonly model = { gain: GAIN_MIN, restSteps: REST_STEPS.min, stepsToRest: 0 };

  constructor(
    private readonly clock: Pick<Clock, "nowMs">,
    private readonly drafted?: Pick<DraftedEngine, "guess">,
  ) {}

  async begin(runner: Runner): Promise<Speculation | undefined> {
    const { generation, position } = runner;
    const hints = generation.draftHints?.();
    if (!hints) return undefined;
    const known = generation.tokens.length - position;

    const repeats = findRepeats(generation.tokens, hints.earlierOutputs, DRAFT_LENGTH_MAX);
    const [sequel, odds] = [repeats.map(({ token }) => token), repeats.map((repeat) => this.repeatOdds.of(repeat))];
    const repeated = this.bestPartOf(sequel, odds, known, hints);
    const startMs = this.clock.nowMs();
    const modelled = repeated.length === 0 ? await this.askModel(runner, known, hints) : undefined;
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
          this.repeatOdds.note(repeat, isRight);
          if (!isRight) break;
        }
      },
    };
  }

  /** The start of `draft` that promises the most tokens for its time. */
  private bestPartOf(draft: Token[], odds: number[], known: number, hints: DraftHints): Token[] {
    if (this.costs.plainMs === undefined) return [];
    const gainOf = (length: number): number => {
      let [tokens, allRight] = [1, 1];
      for (const each of odds.slice(0, length)) tokens += allRight *= each;
      const plainCost = this.costs.of(known) + tokens - 1;
      return plainCost / this.costs.of(known + length);
    };
    const bestUpTo = (limit: number): number =>
      DRAFT_LENGTHS.map((length) => Math.min(length, limit)).reduce(
        (best, length) => (gainOf(length) > Math.max(GAIN_MIN, gainOf(best)) ? length : best),
        0,
      );
    const wanted = draft.slice(0, bestUpTo(Math.max(0, Math.min(draft.length, hints.tokensMax))));
    return wanted.slice(0, bestUpTo(hints.usefulLength?.(wanted) ?? wanted.length));
  }

  private async askModel(runner: Runner, known: number, hints: DraftHints): Promise<Token[] | undefined> {
    const isReady = this.costs.plainMs !== undefined && hints.tokensMax > 0;
    if (!this.drafted || !isReady || this.model.stepsToRest-- > 0) return undefined;
    const { sequence, position, generation } = runner;
    const feed = { sequence, position, tokens: generation.tokens.slice(position) };
    const guesses = await this.drafted.guess(feed, Math.min(MODEL_DRAFT_LENGTH_MAX, hints.tokensMax));
    const [draft, odds] = [guesses.map(({ token }) => token), guesses.map(({ probability }) => probability)];
    return this.bestPartOf(draft, odds, known, hints);
  }

  /** Its own time counts against it, also when its guesses were too unsure to try. */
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
