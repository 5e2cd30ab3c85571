// Comparing what two engines, or two ways of computing, make of the same tokens.
import type { Token } from "../../service/engine/engine";
import type { RunningEngine } from "../../service/engine/launch";

/** The logits after `tokens`, computed from nothing in sequence 0. */
export async function coldLogits({ engine, context }: RunningEngine, tokens: Token[]): Promise<number[]> {
  await engine.truncate(0, 0);
  for (let position = 0; position < tokens.length; position += context.stepTokens) {
    const slice = tokens.slice(position, position + context.stepTokens);
    await engine.step([{ sequence: 0, position, tokens: slice, required: [""] }]);
  }
  return engine.lastLogits();
}

function spread(values: number[]): number {
  const mean = values.reduce((sum, value) => sum + value, 0) / values.length;
  return Math.sqrt(values.reduce((sum, value) => sum + (value - mean) ** 2, 0));
}

/** The spread of the differences as a fraction of the logits' own. A common offset changes no probability. */
export function logitDistance(actual: number[], expected: number[]): number {
  return spread(actual.map((logit, index) => logit - (expected[index] ?? NaN))) / spread(expected);
}
