import { movingAverage } from "../moving-average";
import type { Repeat } from "./repeats";

/** In guesses: how much the prior counts for, and how many the moving average spans at most. */
const WEIGHT = { prior: 3, max: 32 };

/** Learns how often a repeat is right, by the length of its match and whether it was contested. */
export class RepeatAccuracy {
  private readonly learned = new Map<number, { odds: number; weight: number }>();

  of(repeat: Repeat): number {
    return this.learned.get(kindOf(repeat))?.odds ?? priorOf(repeat);
  }

  note(repeat: Repeat, isRight: boolean): void {
    const kind = kindOf(repeat);
    const weight = Math.min(WEIGHT.max, 1 + (this.learned.get(kind)?.weight ?? WEIGHT.prior));
    this.learned.set(kind, { odds: movingAverage(this.of(repeat), Number(isRight), 1 / weight), weight });
  }
}

function kindOf({ matchLength, isContested }: Repeat): number {
  return 2 * Math.floor(Math.log2(matchLength)) + Number(isContested);
}

/** Laplace's rule of succession. A contested repeat is wrong about three times as often. */
function priorOf({ matchLength, isContested }: Repeat): number {
  return ((matchLength + 1) / (matchLength + 2)) ** (isContested ? 3 : 1);
}
