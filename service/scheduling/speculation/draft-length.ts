// How much of a draft to try, from the odds of its tokens and what steps cost.
import type { StepCosts } from "./step-costs";

/** Kernels like these best. */
const STEP_SIZES = [2, 4, 8, 16, 32, 64, 128];
/** The least speed-up that a draft must promise. Odds and costs are only estimates. */
export const GAIN_MIN = 1.15;

/** In plain steps. A step cannot be interrupted, so this is how much longer guesses may make a key wait. */
const ADDED_COST_MAX = 10;

/**
 * A draft that promises this speed-up may risk some plain steps more than the credit. Otherwise small, doubtful drafts
 * would spend the credit as it comes, and a long copy could never be afforded.
 */
const OVERDRAFT = { gainMin: 1.5, steps: 4 };

export interface DraftTerms {
  costs: StepCosts;
  /** How many tokens the step must compute anyway. */
  known: number;
  /** What it costs to get to this step at all, in plain steps. */
  setUp: number;
  /** The most that the step may lose, in plain steps. */
  credit: number;
  /** Whether a wrong guess takes the whole step back, so that the next computes its right tokens again. */
  recomputes: boolean;
}

/** The length that promises the most tokens for its time, or 0. `odds` has each token's chance of being right. */
export function bestDraftLength(odds: readonly number[], terms: DraftTerms): number {
  const { costs, known, setUp, credit, recomputes } = terms;
  const knownCost = costs.of(known);
  let best = { length: 0, gain: GAIN_MIN };
  let chanceAllRight = 1;
  let expectedRight = 0;
  let expectedRepair = 0;
  for (const [right, chance] of odds.entries()) {
    const repair = costs.takeBack + (recomputes ? costs.of(known + right + 1) - 1 : 0);
    expectedRepair += chanceAllRight * (1 - chance) * repair;
    chanceAllRight *= chance;
    expectedRight += chanceAllRight;

    const length = right + 1;
    if (length < odds.length && !STEP_SIZES.includes(known + length)) continue;
    const cost = costs.of(known + length);
    const gain = (knownCost + expectedRight) / (setUp + cost + expectedRepair);
    // Either the odds or the cost may be wrong.
    const risk = setUp + Math.max(cost, costs.worstOf(known + length) - expectedRight) - knownCost;
    const riskMax = credit + (gain >= OVERDRAFT.gainMin ? OVERDRAFT.steps : 0);
    if (gain > best.gain && risk <= riskMax && cost - knownCost <= ADDED_COST_MAX) best = { length, gain };
  }
  return best.length;
}
