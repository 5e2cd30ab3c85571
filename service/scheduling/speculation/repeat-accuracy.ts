import { movingAverage } from "../moving-average";
import type { Repeat } from "./repeats";

/** In guesses: how much the prior counts for, and how many the moving average spans at most. */
const WEIGHT = { prior: 3, max: 32 };
/** A long match is seldom wrong, so its odds take more guesses to tell: the weights grow for each this many tokens. */
const TOKENS_PER_WEIGHT = 8;

/** Learns how often a repeat is right, by the length of its match and whether it was contested or resumed. */
export class RepeatAccuracy {
  private readonly learned = new Map<number, { odds: number; weight: number }>();

  of(repeat: Repeat): number {
    return this.learned.get(kindOf(repeat))?.odds ?? priorOf(repeat);
  }

  note(repeat: Repeat, isRight: boolean): void {
    const kind = kindOf(repeat);
    const scale = Math.ceil(repeat.matchLength / TOKENS_PER_WEIGHT);
    const weight = Math.min(scale * WEIGHT.max, 1 + (this.learned.get(kind)?.weight ?? scale * WEIGHT.prior));
    this.learned.set(kind, { odds: movingAverage(this.of(repeat), Number(isRight), 1 / weight), weight });
  }
}

function kindOf({ matchLength, isContested, isResumed }: Repeat): number {
  return 4 * Math.floor(Math.log2(matchLength)) + 2 * Number(isResumed) + Number(isContested);
}

/** Laplace's rule of succession. A contested repeat is wrong about three times as often, unless it is resumed. */
function priorOf({ matchLength, isContested, isResumed }: Repeat): number {
  return ((matchLength + 1) / (matchLength + 2)) ** (isContested && !isResumed ? 3 : 1);
}
