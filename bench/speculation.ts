import { readFileSync } from "node:fs";
import { join } from "node:path";
import { schedulerOn, startBareEngine } from "../scripts/lib/bare-engine";
import { FixedGeneration } from "../scripts/lib/fixed-generation";
import { root } from "../scripts/paths";
import { sharedPrefixLength } from "../service/cache/tokens";
import type { Token } from "../service/engine/engine";
import type { RunningEngine } from "../service/engine/launch";
import type { SpeedContext } from "./models";
import { figure, mean, printTable, ratio } from "./report";
import { readTrace, sliceOf } from "./traces";

const PROMPT_TOKENS = 768;
const GENERATED_TOKENS = 64;
/** A file of thirty error classes that differ in a few names, from a pinned package. */
export const REPETITIVE_CODE = join("node_modules", "undici", "lib", "core", "errors.js");

/** Greedy generation with and without guessing, from evenly spaced places in a text. */
export async function measureSpeculation({ models, backend, threads, quick }: SpeedContext): Promise<void> {
  const finalText = (name: "svelte" | "prose"): string => sliceOf(readTrace(name), Infinity, 0).startText;
  const texts = {
    "Repetitive code": readFileSync(join(root, REPETITIVE_CODE), "utf8"),
    "Other code": finalText("svelte"),
    Prose: finalText("prose"),
  };
  const model = await models.starter();
  await using plain = await startBareEngine(model, { backend, threads });
  await using guessing = await startBareEngine(model, { backend, threads });
  const sides = [schedulerOn(plain, { speculates: false }), schedulerOn(guessing, { speculates: true })];
  const { signal } = new AbortController();
  const places = quick ? 2 : 8;

  const rows = [];
  for (const [title, text] of Object.entries(texts)) {
    const [all = []] = await plain.engine.tokenize([text]);
    const ms = [0, 0];
    const gaps: number[] = [];
    for (let place = 0; place < places; place++) {
      const start = Math.floor(((all.length - PROMPT_TOKENS) * place) / places);
      const prompt = all.slice(start, start + PROMPT_TOKENS);
      const outputs: Token[][] = [];
      for (const [side, scheduler] of sides.entries()) {
        const run = (generation: FixedGeneration): Promise<unknown> =>
          scheduler.run({ generation, owner: "a", priority: "completion", signal });
        await run(new FixedGeneration(prompt, 1));
        const generation = new FixedGeneration(prompt, GENERATED_TOKENS);
        const startMs = performance.now();
        await run(generation);
        ms[side] = (ms[side] ?? 0) + performance.now() - startMs;
        outputs.push(generation.tokens);
      }
      const [a = [], b = []] = outputs;
      const agreed = sharedPrefixLength(a, b);
      if (agreed < a.length) gaps.push(await logitGap(plain, a.slice(0, agreed), a[agreed], b[agreed]));
    }
    const [without = NaN, withIt = NaN] = ms.map((total) => (1000 * places * GENERATED_TOKENS) / total);
    const same = `${places - gaps.length} of ${places}`;
    rows.push([title, without, withIt, ratio(withIt, without), same, gaps.map(figure).join(", ")]);
  }
  printTable(
    `Tokens a second, ${GENERATED_TOKENS} after a prompt of ${PROMPT_TOKENS} (starter)`,
    ["Text", "Plain", "Speculating", "Ratio", "Same output", "Logit gaps where it parts"],
    rows,
  );
}

/** How far apart two tokens are after `context`, as a share of the spread of all the logits. */
async function logitGap(
  { engine, context }: RunningEngine,
  tokens: Token[],
  a: Token = 0,
  b: Token = 0,
): Promise<number> {
  const sequence = context.sequences - 1;
  for (let position = 0; position < tokens.length; position += context.stepTokens) {
    const slice = tokens.slice(position, position + context.stepTokens);
    await engine.step([{ sequence, position, tokens: slice, required: [""] }]);
  }
  const logits = await engine.lastLogits();
  await engine.truncate(sequence, 0);
  const centre = mean(logits);
  return (
    Math.abs((logits[a] ?? NaN) - (logits[b] ?? NaN)) / Math.sqrt(mean(logits.map((each) => (each - centre) ** 2)))
  );
}
