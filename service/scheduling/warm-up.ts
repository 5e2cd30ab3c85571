import type { Clock } from "../base/clock";
import type { Allocator } from "../cache/allocator";
import { disposeAll } from "../cache/shared";
import type { Engine } from "../engine/engine";
import type { Kernels } from "../engine/kernels";
import type { Speculator } from "./speculation/speculator";

export interface WarmUpParts {
  engine: Pick<Engine, "step" | "draftStep" | "truncate">;
  hasDraft: boolean;
  allocator: Allocator;
  kernels: Kernels;
  clock: Pick<Clock, "nowMs">;
  speculator?: Pick<Speculator, "noteTrialStep">;
}

/**
 * Computes throwaway steps so that the GPU compiles its kernels before a key needs them, and times a few. It takes only
 * a slot and blocks that are free, and gives them back. Resolves to false if there was no room for the next step, or
 * none is left.
 */
export async function warmUp(
  { engine, hasDraft, allocator, kernels, clock, speculator }: WarmUpParts,
  mustStop: () => boolean,
): Promise<boolean> {
  const steps = kernels.warmUpSteps;
  const room = allocator.freeBlocks * allocator.blockTokens;
  if (allocator.freeSlots === 0 || (steps[0]?.tokens ?? Infinity) > room) return false;

  using slot = allocator.takeSlot();
  const blocks = Array.from({ length: allocator.freeBlocks }, () => allocator.takeBlock());
  let position = 0;
  for (;;) {
    const [step] = steps;
    if (!step || position + step.tokens > room || mustStop()) break;
    const tokens = Array<number>(step.tokens).fill(0);
    const feed = { sequence: slot.value, position, tokens, required: Array<string>(step.picks).fill("") };
    const startMs = clock.nowMs();
    await engine.step([feed]);
    if (step.isTrial) speculator?.noteTrialStep(step.tokens, clock.nowMs() - startMs);
    if (hasDraft) await engine.draftStep(feed);
    kernels.noteStep(step.tokens);
    steps.shift();
    position += step.tokens;
  }
  await engine.truncate(slot.value, 0);
  disposeAll(blocks);
  return true;
}
