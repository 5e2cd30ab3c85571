import { readFileSync } from "node:fs";
import { join } from "node:path";
import { globSync } from "tinyglobby";
import { Sandbox } from "../scripts/lib/sandbox";
import { root } from "../scripts/paths";
import { LlamaServer } from "./llama-server";
import type { BenchContext } from "./models";
import { mean, median, percentile, printTable } from "./report";
import { readTrace, sliceOf, type Trace } from "../scripts/lib/traces";
import { baselineTypist, pilotlightTypist, replay, type Sample } from "./typists";

const RUNS = [
  { name: "svelte", kind: "dense", withContext: true },
  { name: "svelte", kind: "hybrid", withContext: true },
  { name: "prose", kind: "dense", withContext: false },
] as const;

const HEADER = ["Side", "Keys", "Mean prompt length", "Median", "Mean", "95th percentile", "Mean in pauses"];

/** The traces have no other files, so a pinned package's stand in as the open ones. */
const PROJECT = join(root, "node_modules", "undici", "lib", "core");

/** Prompt tokens computed for each keystroke. Nothing is timed, so both sides run at once on a tiny model. */
export async function countTokens({ models, quick }: BenchContext): Promise<void> {
  const project = globSync("*.js", { cwd: PROJECT })
    .sort()
    .map((name) => ({ name, text: readFileSync(join(PROJECT, name), "utf8") }));
  for (const { name, kind, withContext } of RUNS) {
    const whole = readTrace(name);
    const model = await models.random(kind);
    const trace = quick ? sliceOf(whole, 9000, 500) : whole;
    await using server = await LlamaServer.start(model, 1, kind === "dense" ? [] : ["--checkpoint-min-step", "256"]);
    const countOurs = async (): Promise<(string | number)[][]> => [
      ["Pilotlight", ...(await countOnPilotlight(model, trace, []))],
      ...(withContext
        ? [["Pilotlight with project context", ...(await countOnPilotlight(model, trace, project))]]
        : []),
    ];
    const [ours, theirs] = await Promise.all([
      countOurs(),
      replay(baselineTypist(server, trace, { asEditor: false }), trace.keys),
    ]);
    const rows = [...ours, ["llama-server", ...summarise(theirs), 0]];
    printTable(`Prompt tokens computed per keystroke: ${trace.title}, ${kind} model, random weights`, HEADER, rows);
  }
}

async function countOnPilotlight(
  model: string,
  trace: Trace,
  project: { name: string; text: string }[],
): Promise<number[]> {
  await using sandbox = new Sandbox({ "completion.model": model, "engine.backend": "cpu", "engine.threads": 1 });
  const samples = await replay(await pilotlightTypist(sandbox, trace, { asEditor: false, project }), trace.keys);
  return [...summarise(samples), (await sandbox.status()).counters.backgroundTokensComputed / samples.length];
}

function summarise(all: (Sample | undefined)[]): number[] {
  const samples = all.filter((sample) => sample !== undefined);
  const computed = samples.map((sample) => sample.computed);
  const length = mean(samples.map((sample) => sample.promptTokens));
  return [samples.length, length, median(computed), mean(computed), percentile(computed, 0.95)];
}
