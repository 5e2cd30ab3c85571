import { Sandbox } from "../scripts/lib/sandbox";
import { LlamaServer } from "./llama-server";
import type { BenchContext } from "./models";
import { mean, median, percentile, printTable } from "./report";
import { readTrace, sliceOf } from "./traces";
import { baselineTypist, pilotlightTypist, replay, type Sample } from "./typists";

const RUNS = [
  ["svelte", "dense"],
  ["prose", "dense"],
  ["svelte", "hybrid"],
] as const;

/** Prompt tokens computed for each keystroke. Nothing is timed, so both sides run at once on a tiny model. */
export async function countTokens({ models, quick }: BenchContext): Promise<void> {
  const rows = [];
  for (const [name, kind] of RUNS) {
    const whole = readTrace(name);
    const model = await models.random(kind);
    const trace = quick ? sliceOf(whole, 9000, 500) : whole;
    await using sandbox = new Sandbox({ "completion.model": model, "engine.backend": "cpu", "engine.threads": 1 });
    await using server = await LlamaServer.start(model, 1, kind === "dense" ? [] : ["--checkpoint-min-step", "256"]);
    const [ours, theirs] = await Promise.all([
      replay(await pilotlightTypist(sandbox, trace), trace.keys),
      replay(baselineTypist(server, trace), trace.keys),
    ]);
    rows.push(
      [trace.title, kind, "Pilotlight", ...summarise(ours)],
      [trace.title, kind, "llama-server", ...summarise(theirs)],
    );
  }
  const header = ["Trace", "Model", "Side", "Keys", "Mean prompt length", "Median", "Mean", "95th percentile"];
  printTable("Prompt tokens computed per keystroke (random weights)", header, rows);
}

function summarise(all: (Sample | undefined)[]): number[] {
  const samples = all.filter((sample) => sample !== undefined);
  const computed = samples.map((sample) => sample.computed);
  const length = mean(samples.map((sample) => sample.promptTokens));
  return [samples.length, length, median(computed), mean(computed), percentile(computed, 0.95)];
}
