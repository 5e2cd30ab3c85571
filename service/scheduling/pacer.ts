// Prefill is the computing of a prompt. A step cannot be interrupted, so a long prompt is cut into pieces, each as long
// as can be without making a key wait.
import { movingAverage } from "./moving-average";

/** Someone who pressed a key this recently will probably press another. */
const TYPING_MS = 5000;
/** Prefill may lengthen a decoding step by this share. */
const SHARED_STEP_PREFILL_SHARE = 0.5;
/** How long a step of prefill may be when a user waits for that very prompt. */
const AWAITED_STEP_MS = 1000;
/** And when nobody is typing. */
const BACKGROUND_STEP_MS = 250;
/** The CPU's fast attention kernel needs this many. It is also the first step's size, before anything is measured. */
const EFFICIENT_TOKENS = 64;
/** A smaller step is mostly the fixed cost of a step, and says little about how long a whole prompt takes. */
const TELLING_TOKENS_MIN = 32;
/** A step counts in proportion to its tokens, and one of this many replaces all that was measured before. */
const TELLING_TOKENS_MAX = 512;
/**
 * When a filter ends a suggestion during a run, the engine has begun one more step, and the answer waits for it. With
 * longer steps than this, that costs more than the run saves.
 */
const RUN_STEP_MS_MAX = 10;
const SMOOTHING = 0.3;

export interface PrefillSituation {
  /** Whether a user is waiting for this prompt. */
  isAwaited: boolean;
  /** Whether the next key will probably need this prompt. That key then loses nothing by waiting for the step. */
  isExpected: boolean;
  /** Whether it is a prefetch, which runs in a pause in typing that may end at any moment. */
  fillsPause: boolean;
  /** Whether the step also serves a decoding job that is at least as urgent. */
  sharesStep: boolean;
  /** How long a step may take, if the job has said. */
  stepMs?: number;
  nowMs: number;
}

/** Decides how many tokens of prefill each step gets, from how long earlier steps took. */
export class Pacer {
  /** What each token of a long prompt takes. Undefined until one has been computed. */
  msPerPromptToken?: number;

  private decodeStepMs?: number;
  private msPerPrefillToken?: number;
  private lastKeyMs = -Infinity;
  /** Prefill's unused share of earlier decoding steps. It adds up until it pays for a whole token. */
  private creditMs = 0;

  get isFastEnoughToRun(): boolean {
    return (this.decodeStepMs ?? Infinity) <= RUN_STEP_MS_MAX;
  }

  noteKey(nowMs: number): void {
    this.lastKeyMs = nowMs;
  }

  prefillTokens({ isAwaited, isExpected, fillsPause, sharesStep, stepMs, nowMs }: PrefillSituation): number {
    const { decodeStepMs = 0, msPerPrefillToken } = this;
    if (msPerPrefillToken === undefined) return sharesStep ? 1 : EFFICIENT_TOKENS;

    if (sharesStep) {
      this.creditMs += SHARED_STEP_PREFILL_SHARE * decodeStepMs;
      const tokens = Math.floor(this.creditMs / msPerPrefillToken);
      this.creditMs -= tokens * msPerPrefillToken;
      return tokens;
    }
    if (stepMs !== undefined) return Math.max(1, Math.floor(stepMs / (this.msPerPromptToken ?? msPerPrefillToken)));
    if (isAwaited || isExpected) {
      const allowedMs = isAwaited ? AWAITED_STEP_MS : BACKGROUND_STEP_MS;
      return Math.max(EFFICIENT_TOKENS, Math.floor(allowedMs / msPerPrefillToken));
    }
    const allowedMs = fillsPause || nowMs - this.lastKeyMs < TYPING_MS ? decodeStepMs : BACKGROUND_STEP_MS;
    return Math.max(1, Math.floor(allowedMs / msPerPrefillToken));
  }

  noteStep(prefillTokens: number, ms: number): void {
    if (prefillTokens === 0) {
      this.decodeStepMs = smooth(this.decodeStepMs, ms);
      return;
    }
    const sample = ms / prefillTokens;
    // A stall can make a step slow, but nothing makes one quick by chance.
    if (sample < (this.msPerPromptToken ?? 0) / 2) this.msPerPromptToken = sample;
    else if (prefillTokens >= TELLING_TOKENS_MIN) {
      const weight = Math.min(1, prefillTokens / TELLING_TOKENS_MAX);
      this.msPerPromptToken = movingAverage(this.msPerPromptToken ?? sample, sample, weight);
    }
    // Prefill is charged only for what it adds to a decoding step. The floor keeps noise from making it look free.
    const addedMs = Math.max(ms - (this.decodeStepMs ?? 0), ms / 10, Number.EPSILON);
    this.msPerPrefillToken = smooth(this.msPerPrefillToken, addedMs / prefillTokens);
  }
}

function smooth(average: number | undefined, sample: number): number {
  return average === undefined ? sample : movingAverage(average, sample, SMOOTHING);
}
