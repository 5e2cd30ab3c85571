import { onTestFinished } from "vitest";
import { startBareEngine } from "../../scripts/lib/bare-engine";

/** A real engine process, stopped when the test ends. */
export async function startEngine(path, options = {}) {
  const running = await startBareEngine(path, options);
  onTestFinished(() => running.stop());
  return running;
}

export async function coldLogits({ engine, context }, tokens) {
  await engine.truncate(0, 0);
  for (let position = 0; position < tokens.length; position += context.stepTokens) {
    const slice = tokens.slice(position, position + context.stepTokens);
    await engine.step([{ sequence: 0, position, tokens: slice, required: [""] }]);
  }
  return engine.lastLogits();
}

function spread(values) {
  const mean = values.reduce((sum, value) => sum + value, 0) / values.length;
  return Math.sqrt(values.reduce((sum, value) => sum + (value - mean) ** 2, 0));
}

/** The spread of the differences as a fraction of the logits' own. A common offset changes no probability. */
export function logitDistance(actual, expected) {
  return spread(actual.map((logit, index) => logit - expected[index])) / spread(expected);
}

/** Mesa takes up to a minute to compile the shaders for each batch size from 2 to 8, so those go a token at a time. */
export function withoutSmallBatches(running) {
  const { engine } = running;
  async function step([feed, ...others]) {
    const { sequence, position, tokens, required } = feed;
    const unpicked = tokens.length - required.length;
    const head = unpicked > 8 ? unpicked : 0;
    if (head > 0) await engine.step([{ sequence, position, tokens: tokens.slice(0, head), required: [] }]);
    const picks = [];
    for (let at = head; at < tokens.length; at++) {
      const one = { sequence, position: position + at, tokens: [tokens[at]] };
      const [picked] = await engine.step([{ ...one, required: at < unpicked ? [] : [required[at - unpicked]] }]);
      picks.push(...picked);
    }
    return [picks, ...(others.length > 0 ? await step(others) : [])];
  }
  return { ...running, engine: Object.create(engine, { step: { value: step } }) };
}
