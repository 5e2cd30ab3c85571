import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { schedulerOn, startBareEngine } from "../scripts/lib/bare-engine";
import { FixedGeneration } from "../scripts/lib/fixed-generation";
import { seeded } from "../scripts/lib/random";
import { Sandbox } from "../scripts/lib/sandbox";
import { baselineProgram } from "./baseline";
import { timeCachedKeys } from "./cached-keys";
import { settingsFor, type SpeedContext } from "./models";
import { mean, median, percentile, printTable, ratio } from "./report";
import { readTrace, sliceOf } from "../scripts/lib/traces";
import { SUGGESTION_TOKENS } from "./typists";

const DEPTH = 768;
const PREFILL_TOKENS = 256;
const GENERATED_TOKENS = 32;
const REPEATS = 2;

/** What the service adds to llama.cpp's own time. */
export async function measureOverhead(context: SpeedContext): Promise<void> {
  const models = { "0.5B shape": await context.models.halfBillion(), Starter: await context.models.starter() };
  const [keys, rates]: [(string | number)[][], (string | number)[][]] = [[], []];
  for (const [title, model] of Object.entries(models)) {
    keys.push(...(await timeKeys(model, context)).map((row) => [title, ...row]));
    rates.push(...(await compareRates(model, context)).map((row) => [title, ...row]));
  }
  printTable(
    "A cached keystroke, from the request to its answer, less the time inside llama.cpp",
    ["Model", "Token limit", "Keys", "Mean tokens generated", "Median ms", "95th percentile"],
    keys,
  );
  printTable(`Tokens a second at a depth of ${DEPTH}`, ["Model", "Work", "Pilotlight", "llama-bench", "Ratio"], rates);
}

async function timeKeys(model: string, context: SpeedContext): Promise<number[][]> {
  await using sandbox = new Sandbox(settingsFor(model, context));
  const trace = sliceOf(readTrace("svelte"), 9032, context.quick ? 20 : 120);
  const rows = [];
  for (const limit of [1, SUGGESTION_TOKENS]) {
    const keys = await timeCachedKeys(sandbox, trace, limit);
    const times = keys.map(({ outsideMs }) => outsideMs);
    rows.push([limit, times.length, mean(keys.map(({ tokens }) => tokens)), median(times), percentile(times, 0.95)]);
  }
  return rows;
}

/** Ours goes through the scheduler, the cache and the engine's process. The sides take turns. */
async function compareRates(model: string, context: SpeedContext): Promise<(string | number)[][]> {
  const { backend, threads, quick, hasBaseline } = context;
  await using running = await startBareEngine(model, { backend, threads });
  const scheduler = schedulerOn(running, { speculates: false });
  const random = seeded(1);
  const tokens = (count: number): number[] => Array.from({ length: count }, () => random.int(1000, 40_000));
  const { signal } = new AbortController();
  const secondsFor = async (prompt: number[], count: number): Promise<number> => {
    const start = performance.now();
    await scheduler.run({ generation: new FixedGeneration(prompt, count), owner: "a", priority: "completion", signal });
    return (performance.now() - start) / 1000;
  };
  const depth = tokens(DEPTH);
  await secondsFor(depth, 1);

  const [ours, theirs]: [number[][], number[][]] = [[], []];
  for (let round = 0; round < (quick ? 1 : 3); round++) {
    for (let repeat = 0; repeat < REPEATS; repeat++) {
      const prefill = PREFILL_TOKENS / (await secondsFor([...depth, ...tokens(PREFILL_TOKENS)], 1));
      ours.push([prefill, GENERATED_TOKENS / (await secondsFor([...depth, ...tokens(1)], GENERATED_TOKENS))]);
    }
    if (hasBaseline) theirs.push(...(await runLlamaBench(model, threads)));
  }
  return ["Prefill", "Generation"].map((work, column) => {
    const [a, b] = [ours, theirs].map((side) => median(side.map((row) => row[column] ?? NaN))) as [number, number];
    return [work, a, b, ratio(a, b)];
  });
}

/** With its own defaults. Each row has a rate of prefill and one of generation. */
async function runLlamaBench(model: string, threads: number): Promise<number[][]> {
  const flags = { m: model, t: threads, d: DEPTH, p: PREFILL_TOKENS, n: GENERATED_TOKENS, r: REPEATS, o: "json" };
  const args = Object.entries(flags).flatMap(([flag, value]) => [`-${flag}`, String(value)]);
  const { stdout } = await promisify(execFile)(baselineProgram("llama-bench"), args);
  const [prefill, generation] = JSON.parse(stdout) as { samples_ts: number[] }[];
  return (prefill?.samples_ts ?? []).map((rate, index) => [rate, generation?.samples_ts[index] ?? NaN]);
}
