import { spawn } from "node:child_process";
import { once } from "node:events";
import { availableParallelism } from "node:os";
import { setTimeout as delay } from "node:timers/promises";
import { Sandbox } from "../scripts/lib/sandbox";
import { compareBarriers } from "./barrier";
import { LlamaServer } from "./llama-server";
import type { SpeedContext } from "./models";
import { figure, mean, median, printTable, ratio } from "./report";
import { readTrace, sliceOf, type Trace } from "../scripts/lib/traces";
import { baselineTypist, pilotlightTypist, type Sample, type Typist } from "./typists";

const FIRST_KEY = 9032;
const KEYS = 48;
/** Where threads land can hold for a whole run, so each starts every process afresh. */
const RUNS = 3;
/** From an answer to the next key. */
const KEY_GAP_MS = 100;

type Samples = (Sample | undefined)[];

/** Milliseconds for the same keys, on each side. */
interface Timing {
  ours: number[];
  theirs: number[];
}

/** What a suggestion costs beside other programs, against the same keys on a quiet machine. */
export async function measureBusy(context: SpeedContext): Promise<void> {
  const model = await context.models.starter();
  // One key more, which computes the prompt and is not counted.
  const trace = sliceOf(readTrace("svelte"), FIRST_KEY, 1 + (context.quick ? 8 : KEYS));
  const loads = { "One core busy": 1, "Every core busy": availableParallelism() };

  const rows: (string | number)[][] = [];
  const slowdowns = new Map<string, number[]>();
  for (let run = 1; run <= (context.quick ? 1 : RUNS); run++) {
    const quiet = await timeBoth(model, trace, 0, context);
    rows.push([run, "Quiet", quiet.ours.length, ...compare(quiet, quiet)]);
    for (const [title, processes] of Object.entries(loads)) {
      const busy = await timeBoth(model, trace, processes, context);
      rows.push(["", title, busy.ours.length, ...compare(busy, quiet)]);
      slowdowns.set(title, [...(slowdowns.get(title) ?? []), median(busy.ours) / median(quiet.ours)]);
    }
  }

  const summaries = ["Median", "Mean"].flatMap((name) => [`${name}, ms`, "Against quiet"]);
  printTable(
    "A suggestion beside busy processes, Pilotlight / llama-server (starter, default settings)",
    ["Run", "Machine", "Keys", ...summaries],
    rows,
  );
  printTable(
    "Pilotlight's median in the worst run",
    ["Machine", "Against quiet"],
    [...slowdowns].map(([title, each]) => [title, ratio(Math.max(...each), 1)]),
  );
  if (context.backend === "cpu" && process.platform === "linux") await compareBarriers(context);
}

/** Keys that Pilotlight answers without a step are left out, since no load could slow them. */
async function timeBoth(model: string, trace: Trace, busyProcesses: number, context: SpeedContext): Promise<Timing> {
  await using _load = await keepBusy(busyProcesses);
  const ours = await typeInPilotlight(model, trace, context);
  const isCounted = ours.map((sample, index) => index > 0 && sample !== undefined && sample.generated > 0);
  const theirs = context.hasBaseline ? await typeInBaseline(model, trace, isCounted, context) : [];
  const counted = (samples: Samples): number[] => samples.flatMap((sample, at) => (isCounted[at] && sample?.ms) || []);
  return { ours: counted(ours), theirs: counted(theirs) };
}

async function typeInPilotlight(model: string, trace: Trace, { backend }: SpeedContext): Promise<Samples> {
  await using sandbox = new Sandbox({ "completion.model": model, "engine.backend": backend });
  return await type(await pilotlightTypist(sandbox, trace, { asEditor: false }), trace);
}

async function typeInBaseline(
  model: string,
  trace: Trace,
  isCounted: boolean[],
  context: SpeedContext,
): Promise<Samples> {
  await using server = await LlamaServer.start(model, context.threads);
  const typist = baselineTypist(server, trace, { asEditor: false });
  return await type(typist, trace, (index) => index === 0 || isCounted[index] === true);
}

async function type(typist: Typist, trace: Trace, isAsked = (_index: number): boolean => true): Promise<Samples> {
  const samples = [];
  for (const [index, key] of trace.keys.entries()) {
    await delay(KEY_GAP_MS);
    samples.push(await typist(key, isAsked(index)));
  }
  return samples;
}

/** Processes that each want a whole core, until disposed or until this one ends. */
async function keepBusy(count: number): Promise<AsyncDisposable> {
  const spin = `console.log(); while (process.kill(${process.pid}, 0)) for (let turn = 0; turn < 1e8; turn++);`;
  const children = Array.from({ length: count }, () => spawn(process.execPath, ["-e", spin]));
  await Promise.all(children.map((child) => once(child.stdout, "data")));
  return {
    async [Symbol.asyncDispose]() {
      await Promise.all(children.map((child) => (child.kill("SIGKILL"), once(child, "close"))));
    },
  };
}

function compare(timing: Timing, quiet: Timing): string[] {
  const sides = ["ours", "theirs"] as const;
  return [median, mean].flatMap((summary) => [
    sides.map((side) => figure(summary(timing[side]))).join(" / "),
    sides.map((side) => ratio(summary(timing[side]), summary(quiet[side]))).join(" / "),
  ]);
}
