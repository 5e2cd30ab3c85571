import { mkdtemp, readFile, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { type Shape, TINY } from "../scripts/lib/architectures";
import { loadedModelOn, startBareEngine } from "../scripts/lib/bare-engine";
import { EchoingGeneration, withMistakes } from "../scripts/lib/echoing-generation";
import { readVocabulary, writeRandomModel } from "../scripts/lib/random-model";
import { REGION_TOKENS, rewritesOf } from "../scripts/lib/rewrites";
import { ScriptedCard, stepMsOnCard } from "../scripts/lib/scripted-card";
import { root } from "../scripts/paths";
import { sharedPrefixLength } from "../service/cache/tokens";
import type { EngineControl, StateKind, Token } from "../service/engine/engine";
import type { RunningEngine } from "../service/engine/launch";
import type { SpeedContext } from "./models";
import { figure, mean, median, printTable, ratio } from "./report";
import { readTrace, sliceOf } from "../scripts/lib/traces";

const KINDS: StateKind[] = ["dense", "sliding-window", "hybrid", "recurrent"];
const GENERATED_TOKENS = 64;
const PROMPT_TOKENS = { starter: 768, random: 256 };
/** A random model writes an answer in a sixth of a second, so it takes many to tell a cost of 3 % from a stall. */
const RANDOM_PLACES_FACTOR = 6;
/** Large enough that its steps, and not the calls around them, take the time. */
const SHAPE: Shape = { ...TINY, layers: 4, width: 512, feedForward: 2048, heads: 8, kvHeads: 2, stateHeads: 16 };
/** Every matrix but the convolutions, as in a real `q8_0` file. */
const QUANTISED_FROM_VALUES = 8192;
/** A file of thirty error classes that differ in a few names, from a pinned package. */
export const REPETITIVE_CODE = join("node_modules", "undici", "lib", "core", "errors.js");
const COLUMNS = [
  "Plain",
  "Guessing",
  "Ratio",
  "Plain against itself",
  "Tokens guessed",
  "Same output",
  "Logit gaps where it parts",
];

type Row = (string | number)[];
/** Gives the earlier outputs to guess from, besides the text itself. */
type Echo = (plainOutput: Token[]) => Token[][];

export async function measureSpeculation(context: SpeedContext): Promise<void> {
  const { models, backend, threads, quick } = context;
  const finalText = (name: "svelte" | "prose"): string => sliceOf(readTrace(name), Infinity, 0).startText;
  const texts = {
    "Repetitive code": await readFile(join(root, REPETITIVE_CODE), "utf8"),
    "Other code": finalText("svelte"),
    Prose: finalText("prose"),
  };
  const places = quick ? 2 : 8;
  {
    await using running = await startBareEngine(await models.starter(), { backend, threads });
    await countRewriteSteps(running, [texts["Repetitive code"], texts["Other code"]]);
    const compare = await comparerOn(running);
    const rows = [];
    for (const [title, text] of Object.entries(texts)) {
      rows.push([title, ...(await compare(await promptsFrom(running, text, places, PROMPT_TOKENS.starter), () => []))]);
    }
    const title = `Tokens a second, ${GENERATED_TOKENS} after a prompt of ${PROMPT_TOKENS.starter} (starter)`;
    printTable(title, ["Text", ...COLUMNS], rows);
  }
  await compareKinds(context, texts["Other code"], RANDOM_PLACES_FACTOR * places);
}

async function countRewriteSteps(running: RunningEngine, texts: string[]): Promise<void> {
  const rewrites = [];
  for (const lines of texts.map((text) => text.split("\n"))) {
    for (const share of [0, 0.25, 0.5, 0.75]) {
      rewrites.push(...(await rewritesOf(lines.slice(share * lines.length), (text) => tokenize(running, text))));
    }
  }
  const rows = [];
  for (const kind of KINDS) {
    const inUse = new ScriptedCard(kind);
    const steps = { first: Array<number>(), later: Array<number>(), early: Array<number>() };
    for (const rewrite of rewrites) {
      steps.first.push(await new ScriptedCard(kind).stepsFor(rewrite));
      steps.later.push(await inUse.stepsFor(rewrite));
      steps.early.push(await new ScriptedCard(kind, { isWarmedUp: false }).stepsFor(rewrite));
    }
    rows.push([kind, ...Object.values(steps).flatMap((counts) => [median(counts), Math.max(...counts)])]);
  }
  printTable(
    `Steps to rewrite ${REGION_TOKENS} tokens with one line changed: ${rewrites.length} changes, on a scripted engine ` +
      `whose step of 64 tokens costs ${ratio(stepMsOnCard(64), stepMsOnCard(1))} one`,
    ["Model", "First request, median", "Most", "Later ones, median", "Most", "With no warm-up, median", "Most"],
    rows,
  );
}

async function compareKinds({ models, backend, threads }: SpeedContext, text: string, places: number): Promise<void> {
  const echoes: Record<string, Echo> = {
    "Only its own text": () => [],
    "An answer with 1 token in 5 wrong": (output) => [withMistakes(output, 5)],
    "An answer with 1 token in 40 wrong": (output) => [withMistakes(output, 40)],
  };
  const vocabulary = await readVocabulary(await models.starter());
  const folder = await mkdtemp(join(tmpdir(), "pilotlight-kinds-"));
  await using _cleanUp = { [Symbol.asyncDispose]: () => rm(folder, { recursive: true }) };
  const rowsOf = async (architecture: StateKind): Promise<Row[]> => {
    const path = await writeRandomModel(join(folder, `${architecture}.gguf`), {
      architecture,
      shape: SHAPE,
      quantisedFromValues: QUANTISED_FROM_VALUES,
      vocabulary,
    });
    await using running = await startBareEngine(path, { backend, threads });
    const compare = await comparerOn(running);
    const prompts = await promptsFrom(running, text, places, PROMPT_TOKENS.random);
    const rows = [];
    for (const [title, echo] of Object.entries(echoes))
      rows.push([architecture, title, ...(await compare(prompts, echo))]);
    return rows;
  };
  const rows = [];
  for (const kind of KINDS) rows.push(...(await rowsOf(kind)));
  const title = `Tokens a second, ${GENERATED_TOKENS} after a prompt of ${PROMPT_TOKENS.random} (random weights)`;
  printTable(title, ["Model", "Guesses come from", ...COLUMNS], rows);
}

async function tokenize({ engine }: RunningEngine, text: string): Promise<Token[]> {
  return (await engine.tokenize([text]))[0] ?? [];
}

/** From evenly spaced places. */
async function promptsFrom(running: RunningEngine, text: string, count: number, length: number): Promise<Token[][]> {
  const all = await tokenize(running, text);
  const starts = Array.from({ length: count }, (_, place) => Math.floor(((all.length - length) * place) / count));
  return starts.map((start) => all.slice(start, start + length));
}

/**
 * Compares greedy generation with and without guessing, and gives the cells of `COLUMNS`. Both sides use one engine,
 * and each guessing run comes between two plain ones, so that neither the layout of a process nor a drifting machine
 * favours a side. The ratio of those two shows the noise.
 */
async function comparerOn(running: RunningEngine): Promise<(prompts: Token[][], echo: Echo) => Promise<Row>> {
  let rightGuesses = 0;
  const step: EngineControl["step"] = async (feeds, run) => {
    const picks = await running.engine.step(feeds, run);
    if (!run) rightGuesses += Math.max(0, (picks[0]?.length ?? 0) - 1);
    return picks;
  };
  const engine = Object.create(running.engine, { step: { value: step } }) as EngineControl;
  const model = loadedModelOn({ ...running, engine }, { speculates: true });
  const { signal } = new AbortController();
  const submission = { owner: "a", priority: "completion", signal } as const;
  await model.warmUp(signal);
  const run = async (prompt: Token[], earlierOutputs?: Token[][]): Promise<{ tokens: Token[]; ms: number }> => {
    const generation = new EchoingGeneration(prompt, GENERATED_TOKENS, earlierOutputs);
    const startMs = performance.now();
    await model.scheduler.run({ generation, ...submission });
    return { tokens: generation.tokens, ms: performance.now() - startMs };
  };

  return async (prompts, echo) => {
    const ms = { before: 0, guessing: 0, after: 0 };
    const gaps: number[] = [];
    rightGuesses = 0;
    for (const prompt of prompts) {
      await model.scheduler.run({ generation: new EchoingGeneration(prompt, 1), ...submission });
      const { tokens: expected, ms: beforeMs } = await run(prompt);
      const guessing = await run(prompt, echo(expected.slice(prompt.length - 1)));
      ms.before += beforeMs;
      ms.guessing += guessing.ms;
      ms.after += (await run(prompt)).ms;

      const agreed = sharedPrefixLength(expected, guessing.tokens);
      if (agreed === expected.length) continue;
      gaps.push(await logitGap(running, expected.slice(0, agreed), expected[agreed], guessing.tokens[agreed]));
    }
    const tokens = prompts.length * GENERATED_TOKENS;
    const plainMs = (ms.before + ms.after) / 2;
    return [
      (1000 * tokens) / plainMs,
      (1000 * tokens) / ms.guessing,
      ratio(plainMs, ms.guessing),
      ratio(ms.before, ms.after),
      `${Math.round((100 * rightGuesses) / tokens)} %`,
      `${prompts.length - gaps.length} of ${prompts.length}`,
      gaps.map(figure).join(", "),
    ];
  };
}

/** How far apart two tokens are after `context`, as a share of the spread of all the logits. */
async function logitGap(
  { engine, context }: RunningEngine,
  tokens: Token[],
  a: Token = 0,
  b: Token = 0,
): Promise<number> {
  // The one owner never needs the last sequence as its slot.
  const sequence = context.sequences - 1;
  await engine.truncate(sequence, 0);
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
