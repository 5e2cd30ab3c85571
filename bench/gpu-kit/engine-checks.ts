// Checks on a bare engine. Each throws if it fails, and resolves to what it measured.
import assert from "node:assert/strict";
import { setTimeout as delay } from "node:timers/promises";
import { BUILT_WORKER, startBareEngine, loadedModelOn } from "../../scripts/lib/bare-engine";
import { cpuMilliseconds } from "../../scripts/lib/machine";
import { listDevices } from "../../service/engine/compute-backends";
import type { EngineControl } from "../../service/engine/engine";
import type { ComputeBackend } from "../../service/protocol/messages";
import { readNvidia } from "../../service/residency/gpu/drivers/nvidia";
import { median } from "../report";
import { NotRun } from "./session";

const RESTING_CPU_MS_MAX = 5;
const COMPILING_MS_MIN = 100;
/** Longer than ggml's workers would poll for. */
const REST_MS = 500;

function stepAt(engine: EngineControl, position: number, count: number = 1): Promise<unknown> {
  return engine.step([{ sequence: 0, position, tokens: Array<number>(count).fill(100), required: [""] }]);
}

/** Counts every thread of the engine, and so ggml's workers with the rest. */
export async function checkRestingThreads(model: string, backend: ComputeBackend): Promise<string> {
  await using running = await startBareEngine(model, { backend, threads: 4 });
  const used = [];
  // Single tokens, since a long step would outlast the polling. So would the first, which compiles.
  for (const position of [0, 1, 2, 3]) {
    await stepAt(running.engine, position);
    const before = cpuMilliseconds(running.pid);
    await delay(REST_MS);
    if (position > 0) used.push(cpuMilliseconds(running.pid) - before);
  }
  const summary = `${median(used).toFixed(2)} ms of CPU time in the ${REST_MS} ms after a step`;
  assert(median(used) < RESTING_CPU_MS_MAX, summary);
  return summary;
}

/** A graph that is replayed holds the weights' old addresses. */
export async function checkGraphsDropped(model: string, backend: ComputeBackend): Promise<string> {
  await using running = await startBareEngine(model, { backend });
  const { engine } = running;
  for (const position of [0, 1, 2]) await stepAt(engine, position);
  const reused = await engine.graphsReused();
  const logits = await engine.lastLogits();
  assert(reused > 0, "no graph was reused in the first place, so this shows nothing");

  await engine.evictWeights(false);
  await engine.restoreWeights();
  await engine.truncate(0, 2);
  await stepAt(engine, 2);
  assert.equal(await engine.graphsReused(), reused, "a graph from before the move was replayed");
  const after = await engine.lastLogits();
  const difference = after.reduce((most, logit, at) => Math.max(most, Math.abs(logit - (logits[at] ?? NaN))), 0);
  assert(difference < 0.01, `the logits differ by ${difference}`);
  return `none replayed; the logits differ by ${difference}`;
}

/** After the warm-up, the first step of any size takes about as long as the next. */
export async function checkWarmUp(model: string, backend: ComputeBackend): Promise<string> {
  await using running = await startBareEngine(model, { backend });
  const start = performance.now();
  await loadedModelOn(running, { speculates: false }).warmUp(new AbortController().signal);
  const warmUpMs = performance.now() - start;

  const timeStep = async (count: number): Promise<number> => {
    await running.engine.truncate(0, 0);
    const start = performance.now();
    await stepAt(running.engine, 0, count);
    return performance.now() - start;
  };
  let worst = { count: 0, extraMs: 0 };
  const { stepTokens } = running.context;
  for (const count of [1, 2, 3, 5, 8, 9, 20, 50, 100, 200].filter((each) => each < stepTokens).concat(stepTokens)) {
    const extraMs = (await timeStep(count)) - (await timeStep(count));
    if (extraMs > worst.extraMs) worst = { count, extraMs };
  }
  const summary = `warming up took ${Math.round(warmUpMs)} ms; a first step then took at most ${Math.round(worst.extraMs)} ms more (${worst.count} tokens)`;
  assert(worst.extraMs < COMPILING_MS_MIN, summary);
  return summary;
}

export async function checkOwnCards(model: string, backend: ComputeBackend): Promise<string> {
  const all = await listDevices(backend, BUILT_WORKER);
  if (all.length < 2) throw new NotRun("there is one GPU");
  await using running = await startBareEngine(model, { backend });
  await stepAt(running.engine, 0);
  const seen = await (running.engine as EngineControl & { listGpus(): Promise<unknown[]> }).listGpus();
  assert.equal(seen.length, 1, `the engine can see ${seen.length} cards`);
  const touched = (await readNvidia()).filter(({ processes }) => processes.some(({ pid }) => pid === running.pid));
  assert(touched.length <= 1, `the driver lists the engine on ${touched.length} cards`);
  return `it sees 1 of ${all.length} cards`;
}
