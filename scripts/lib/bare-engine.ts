import { zeroCounters } from "../../service/app/status";
import { createLoadedModel, type LoadedModel } from "../../service/backends/local/loaded-model";
import { systemClock } from "../../service/base/clock";
import type { WorkerProgram } from "../../service/engine/engine-process";
import { launchEngine, type RunningEngine } from "../../service/engine/launch";
import type { EngineTarget } from "../../service/engine/placement";
import { RestartableEngine } from "../../service/engine/restartable-engine";
import { TemplateProcess } from "../../service/engine/template-process";
import type { Scheduler } from "../../service/scheduling/scheduler";
import { distFolder } from "../paths";

const CACHE = { hostBytes: 2 ** 30, spareBuffers: 4, checkpoints: { stepTokens: 256, countMax: 32 } };

export const BUILT_WORKER: WorkerProgram = { distFolder, nodePath: process.execPath, log: console.error };

/** Its process starts on first use, and keeps this one alive until it is stopped or has idled. */
export const builtTemplates = new TemplateProcess(() => Promise.resolve(BUILT_WORKER));

export function loadedModelOn(running: RunningEngine, { speculates }: { speculates: boolean }): LoadedModel {
  const parts = { counters: zeroCounters(), clock: systemClock, templates: builtTemplates };
  return createLoadedModel(new RestartableEngine(running), { cache: CACHE, speculates }, parts);
}

/** The real scheduler and cache, for prompts and lengths that no request of the protocol has. */
export function schedulerOn(running: RunningEngine, options: { speculates: boolean }): Scheduler {
  return loadedModelOn(running, options).scheduler;
}

/** A real engine process with no service around it. */
export async function startBareEngine(
  path: string,
  options: Partial<EngineTarget> = {},
  builtFolder: string = distFolder,
): Promise<RunningEngine & AsyncDisposable> {
  const model = { name: "the model", path, bytes: 0, identity: "" };
  const target: EngineTarget = {
    model,
    backend: "cpu",
    threads: 1,
    contextTokens: 4096,
    device: "",
    kvType: "auto",
    gpuBytes: 0,
    gpuLayers: -1,
    splitsAcrossGpus: false,
    ...options,
  };
  const running = await launchEngine({ target, standsIn: false }, { ...BUILT_WORKER, distFolder: builtFolder });
  return { ...running, [Symbol.asyncDispose]: () => running.stop() };
}
