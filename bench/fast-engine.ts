// What a card would expose, on any machine: a model that steps in about a millisecond, and has a real vocabulary.
import { isDeepStrictEqual } from "node:util";
import { schedulerOn, startBareEngine } from "../scripts/lib/bare-engine";
import { FixedGeneration } from "../scripts/lib/fixed-generation";
import { seeded } from "../scripts/lib/random";
import { Sandbox } from "../scripts/lib/sandbox";
import type { Token } from "../service/engine/engine";
import type { OpenDocument } from "../service/eval/open-document";
import { timeCachedKeys } from "./cached-keys";
import { infillWindow, LlamaServer } from "./llama-server";
import { settingsFor, type SpeedContext } from "./models";
import { mean, median, printTable, ratio } from "./report";
import { readTrace, sliceOf } from "../scripts/lib/traces";

const TOKENS = 16;
/** The baseline answers one key in so many, so that a machine that slows down slows both sides. */
const KEYS_TO_A_TURN = 20;
const PROMPTS_COMPARED = 20;

export async function measureFastEngine(context: SpeedContext): Promise<void> {
  const model = await context.models.fast();
  const trace = sliceOf(readTrace("svelte"), 9032, context.quick ? 100 : 1000);
  await using sandbox = new Sandbox(settingsFor(model, context));
  await using server = context.hasBaseline ? await LlamaServer.start(model, context.threads) : undefined;
  const baselineTimes: number[] = [];
  let typed = 0;
  const giveBaselineItsTurn = async (document: OpenDocument): Promise<void> => {
    if (server && ++typed % KEYS_TO_A_TURN === 0) baselineTimes.push(await timeBaseline(server, document));
  };
  const all = await timeCachedKeys(sandbox, trace, TOKENS, giveBaselineItsTurn);
  const keys = all.filter(({ tokens }) => tokens === TOKENS);
  const baselineMs = median(baselineTimes);

  const totalMs = median(keys.map(({ ms }) => ms));
  const share = mean(keys.map(({ outsideMs }) => outsideMs)) / mean(keys.map(({ ms }) => ms));
  const outsideMs = median(keys.map((key) => key.outsideMs));
  printTable(
    `A cached keystroke that gets ${TOKENS} tokens from the fast model`,
    ["Keys", "Median ms", "Outside llama.cpp", "Share of all time", "llama-server, ms", "Ratio", "Same tokens"],
    [
      [
        keys.length,
        totalMs,
        outsideMs,
        `${(100 * share).toFixed(1)} %`,
        baselineMs,
        ratio(baselineMs, totalMs),
        `${await countSameAsStepwise(model, context)} of ${PROMPTS_COMPARED}`,
      ],
    ],
  );
}

/** The request is sent twice and the second is timed, so that its prompt is cached as ours is. */
async function timeBaseline(server: LlamaServer, { model, cursor }: OpenDocument): Promise<number> {
  const window = infillWindow(model.getText(), cursor);
  await server.infill(window, 1);
  const start = performance.now();
  await server.infill(window, TOKENS);
  return performance.now() - start;
}

/** For how many prompts the scheduler's runs give the tokens that one step to a call does. */
async function countSameAsStepwise(model: string, { backend, threads }: SpeedContext): Promise<number> {
  await using running = await startBareEngine(model, { backend, threads });
  const random = seeded(1);
  const prompts = Array.from({ length: PROMPTS_COMPARED }, () =>
    Array.from({ length: 8 }, () => random.int(1000, 40_000)),
  );

  const stepwise: Token[][] = [];
  for (const prompt of prompts) {
    const tokens = [...prompt];
    for (let position = 0; tokens.length < prompt.length + TOKENS; position = tokens.length - 1) {
      const feed = { sequence: 0, position, tokens: tokens.slice(position), required: [""] };
      tokens.push((await running.engine.step([feed]))[0]?.[0]?.token ?? 0);
    }
    await running.engine.truncate(0, 0);
    stepwise.push(tokens);
  }

  const scheduler = schedulerOn(running, { speculates: false });
  const { signal } = new AbortController();
  let same = 0;
  for (const [index, prompt] of prompts.entries()) {
    const generation = new FixedGeneration(prompt, TOKENS);
    await scheduler.run({ generation, owner: "a", priority: "completion", signal });
    if (isDeepStrictEqual(generation.tokens, stepwise[index])) same++;
  }
  return same;
}
