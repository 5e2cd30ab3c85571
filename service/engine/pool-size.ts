import type { ContextOptions, EngineControl, StateKind } from "./engine";
import { FREE_MEMORY_SHARE, TOKEN_GRANULE } from "./fit";

/** The smallest useful pool. */
const PROBE_TOKENS = 512;
/** The attention mask has an entry for each cell and each token of a step. */
const MASK_ENTRY_BYTES = 4;

/**
 * Gives the engine the wanted context, or the largest that fits. Drivers allocate lazily and some fail only when
 * asked to compute, so free memory is read after a warm-up step on a small context.
 */
export async function occupyLargestContext(
  engine: EngineControl,
  kind: StateKind,
  wanted: ContextOptions,
  freeBytes: () => Promise<number>,
): Promise<ContextOptions> {
  await engine.occupy({ ...wanted, tokens: PROBE_TOKENS });
  const sizes = [];
  for (const position of [0, 1]) {
    await engine.step([{ sequence: 0, position, tokens: [0], required: [""] }]);
    const whole = await engine.stateSize({ kind: "whole", sequence: 0 });
    // Recurrent and sliding-window state has a fixed size for each slot, so it does not grow with the pool.
    const fixed = kind === "dense" ? 0 : await engine.stateSize({ kind: "checkpoint", sequence: 0 });
    sizes.push(whole - fixed);
  }
  const [afterOneToken = 0, afterTwoTokens = 0] = sizes;
  const bytesPerToken = afterTwoTokens - afterOneToken + wanted.stepTokens * MASK_ENTRY_BYTES;

  const affordable = PROBE_TOKENS + (FREE_MEMORY_SHARE * (await freeBytes())) / bytesPerToken;
  const tokens = Math.min(wanted.tokens, Math.floor(affordable / TOKEN_GRANULE) * TOKEN_GRANULE);
  const context = { ...wanted, tokens };
  await engine.occupy(context);
  return context;
}
