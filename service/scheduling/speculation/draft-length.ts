// How much of a draft to try, from the odds of its tokens and what steps cost.
import type { StepCosts } from "./step-costs";

/** Kernels like these best. */
const STEP_SIZES = [2, 4, 8, 16, 32, 64, 128];
/** The least speed-up that a draft must promise. Odds and costs are only estimates. */
export const GAIN_MIN = 1.15;

export interface DraftTerms {
  costs: StepCosts;
  /** How many tokens the step must compute anyway. */
  known: number;
  /** The most that guesses may add to the step's cost. */
  addedCostMax: number;
  /** Whether a wrong guess takes the whole step back, so that the next computes its right tokens again. */
  recomputes: boolean;
}

/** The length that promises the most tokens for its time, or 0. `odds` has each token's chance of being right. */
export function bestDraftLength(odds: readonly number[], terms: DraftTerms): number {
  const { costs, known, addedCostMax, recomputes } = terms;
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
    const gain = (knownCost + expectedRight) / (cost + expectedRepair);
    if (gain > best.gain && cost - knownCost <= addedCostMax) best = { length, gain };
  }
  return best.length;
}
