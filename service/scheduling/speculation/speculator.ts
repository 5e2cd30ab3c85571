// Speculative decoding: a draft of likely next tokens is checked in one step. It is copied from earlier text if that
// promises a gain, and otherwise comes from the draft model, if there is one.
import type { Clock } from "../../base/clock";
import type { Choice, Token } from "../../engine/engine";
import { GUESSES_MAX } from "../../engine/kernels";
import type { DraftHints, Generation } from "../generation";
import { movingAverage } from "../moving-average";
import type { Runnable } from "../plan";
import { Copier } from "./copier";
import { bestDraftLength, GAIN_MIN } from "./draft-length";
import type { DraftedEngine } from "./drafted-engine";
import { RepeatAccuracy } from "./repeat-accuracy";
import { StepCosts } from "./step-costs";

const MODEL_DRAFT_LENGTH_MAX = 7;
const GAIN_SMOOTHING = 0.25;
/** For how many steps a draft model is left out once it has cost more than it saved. It doubles each time in a row. */
const REST_STEPS = { min: 32, max: 1024 };
/**
 * In plain steps. Guesses may risk only what they have saved, and 0.5 % of each plain step. That bounds the loss
 * however wrong the odds and costs are.
 */
const CREDIT = { start: 4, perPlainStep: 0.005, max: 32 };
/** Interrupting a run costs one more call to the engine, whether or not there is anything to guess by then. */
const INTERRUPTION_MS = 1;
/** So a repeat must be at least this likely to outlast the step that is under way. */
const GOING_ON_ODDS_MIN = 0.5;

export interface SpeculatorOptions {
  clock: Pick<Clock, "nowMs">;
  /** The most that a step can check beside `known` other tokens. It changes when the engine moves. */
  guessesMax: (known: number) => number;
  /** Names where the engine runs now. Each place has its own costs. */
  placement?: () => string;
  /** Whether a wrong guess takes the whole step back, so that the next computes its right tokens again. */
  recomputes?: boolean;
  drafted?: Pick<DraftedEngine, "guess">;
}

export interface Speculation {
  /** Empty where guessing would lose. */
  draft: Token[];
  /** Learns from the step that checked the draft, and from the time that it took to take wrong guesses back. */
  conclude(picks: readonly Choice[], stepMs: number, takeBackMs: number): void;
}

/** Decides, from measured odds and costs, what to guess in each step and whether to guess at all. */
export class Speculator {
  private readonly costsByPlacement = new Map<string | undefined, StepCosts>();
  private readonly repeatAccuracy = new RepeatAccuracy();
  private readonly copiers = new WeakMap<Generation, Copier>();
  private readonly model = { gain: GAIN_MIN, restSteps: REST_STEPS.min, stepsToRest: 0 };
  private credit = CREDIT.start;
  private hasInterrupted = false;
  /** Of the job that was last asked about. Steps that could not have guessed earn no credit. */
  private allowsGuesses = false;

  constructor(private readonly options: SpeculatorOptions) {}

  /**
   * Whether a run should be interrupted so that `begin` can guess. The engine has begun another step by then, so this
   * looks one token ahead. It is cheap enough to ask after every token, and learns from those that came since.
   */
  wouldGuess(generation: Generation): boolean {
    const hints = this.hintsOf(generation, 1, Infinity);
    if (!hints) return false;
    const repeats = this.copierOf(generation).repeatsAfter(generation.tokens, hints, GUESSES_MAX);
    const [next] = repeats;
    const goesOn = next !== undefined && this.repeatAccuracy.of(next) >= GOING_ON_ODDS_MIN;
    const odds = goesOn ? repeats.slice(1, hints.tokensMax).map((repeat) => this.repeatAccuracy.of(repeat)) : [];
    const length = this.bestLength(odds, 1, this.interruptionCost);
    const draft = repeats.slice(0, 1 + length).map(({ token }) => token);
    const would = (length > 0 && (hints.usefulLength?.(draft) ?? Infinity) > 1) || this.mayAskModel(hints);
    this.hasInterrupted ||= would;
    return would;
  }

  /** Learns from `count` steps of one token that `begin` had no part in, and that took `ms` each. */
  notePlainStep(ms: number, count: number = 1): void {
    this.costs.notePlain(ms, count);
    this.model.stepsToRest -= count;
    if (this.allowsGuesses) this.addCredit(count * CREDIT.perPlainStep);
  }

  /** Learns from a step that picked after each of its tokens, and was run only to be timed. */
  noteTrialStep(tokens: number, ms: number): void {
    this.costs.note(tokens, ms);
  }

  async begin(runnable: Runnable): Promise<Speculation | undefined> {
    const { clock } = this.options;
    const { generation, position, stopAt } = runnable;
    if (this.hasInterrupted) this.addCredit(-this.interruptionCost);
    this.hasInterrupted = false;
    const { length } = generation.tokens;
    const known = length - position;
    const hints = this.hintsOf(generation, known, stopAt);
    if (!hints) return undefined;

    const repeated = this.repeatedDraft(generation, known, hints);
    const startMs = clock.nowMs();
    const asksModel = repeated.length === 0 && this.mayAskModel(hints);
    const draft = asksModel ? await this.askModel(runnable, known, hints) : repeated;
    const draftMs = clock.nowMs() - startMs;

    return {
      draft,
      conclude: (picks, stepMs, takeBackMs) => {
        this.copierOf(generation).learn(
          length,
          picks.map(({ token }) => token),
        );
        if (asksModel) this.judgeModel(picks.length * this.costs.of(known), draftMs + stepMs + takeBackMs);
        if (draft.length > 0)
          this.noteGuesses({ known, guesses: draft.length, picks: picks.length }, stepMs, takeBackMs);
        else if (known === 1) this.notePlainStep(stepMs);
      },
    };
  }

  private get costs(): StepCosts {
    const placement = this.options.placement?.();
    const costs = this.costsByPlacement.get(placement) ?? new StepCosts();
    this.costsByPlacement.set(placement, costs);
    return costs;
  }

  /** In plain steps. */
  private get interruptionCost(): number {
    return Math.min(1, INTERRUPTION_MS / (this.costs.plainMs ?? Infinity));
  }

  private copierOf(generation: Generation): Copier {
    const copier = this.copiers.get(generation) ?? new Copier(this.repeatAccuracy);
    this.copiers.set(generation, copier);
    return copier;
  }

  /** The generation's hints, cut to what a step that must end by `stopAt` can check. */
  private hintsOf(generation: Generation, known: number, stopAt: number): DraftHints | undefined {
    const hints = generation.draftHints?.();
    this.allowsGuesses = hints !== undefined;
    if (!hints) return undefined;
    const room = Math.min(this.options.guessesMax(known), stopAt - generation.tokens.length);
    return { ...hints, tokensMax: Math.max(0, Math.min(hints.tokensMax, room)) };
  }

  private repeatedDraft(generation: Generation, known: number, hints: DraftHints): Token[] {
    const repeats = this.copierOf(generation).repeatsAfter(generation.tokens, hints, GUESSES_MAX);
    const odds = repeats.map((repeat) => this.repeatAccuracy.of(repeat));
    const draft = repeats.map(({ token }) => token);
    return this.bestPartOf(draft, odds, known, hints);
  }

  private bestPartOf(draft: Token[], odds: number[], known: number, hints: DraftHints): Token[] {
    const wanted = draft.slice(0, this.bestLength(odds.slice(0, hints.tokensMax), known));
    // `usefulLength` runs the feature's filters, so it is asked only about a draft that is worth trying.
    if (wanted.length === 0 || !hints.usefulLength) return wanted;
    return wanted.slice(0, this.bestLength(odds.slice(0, hints.usefulLength(wanted)), known));
  }

  private bestLength(odds: readonly number[], known: number, setUp: number = 0): number {
    const { costs, credit } = this;
    const { recomputes = false } = this.options;
    return costs.plainMs === undefined ? 0 : bestDraftLength(odds, { costs, known, setUp, recomputes, credit });
  }

  private noteGuesses(
    { known, guesses, picks }: { known: number; guesses: number; picks: number },
    stepMs: number,
    takeBackMs: number,
  ): void {
    const { costs } = this;
    const wasWrong = picks <= guesses;
    costs.note(known + guesses, stepMs);
    if (wasWrong) costs.noteTakeBack(takeBackMs);
    // They are charged what such a step usually costs, since a stall is no fault of theirs.
    const repair = wasWrong ? costs.takeBack + (this.options.recomputes ? costs.of(known + picks) - 1 : 0) : 0;
    this.addCredit(costs.of(known) + picks - 1 - costs.measuredOf(known + guesses) - repair);
  }

  private addCredit(steps: number): void {
    this.credit = Math.min(CREDIT.max, this.credit + steps);
  }

  private mayAskModel({ tokensMax }: DraftHints): boolean {
    const isReady = this.costs.plainMs !== undefined && tokensMax > 0 && this.credit > 0;
    return this.options.drafted !== undefined && isReady && this.model.stepsToRest <= 0;
  }

  private async askModel(runnable: Runnable, known: number, hints: DraftHints): Promise<Token[]> {
    const { sequence, position, generation } = runnable;
    const feed = { sequence, position, tokens: generation.tokens.slice(position) };
    const guesses = (await this.options.drafted?.guess(feed, Math.min(MODEL_DRAFT_LENGTH_MAX, hints.tokensMax))) ?? [];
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
