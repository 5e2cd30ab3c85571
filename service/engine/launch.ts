// From a model file and a choice of back end to an engine that has proved it can compute.
import { availableMemory } from "node:process";
import { hasCode } from "../protocol/errors";
import type { Backend } from "../protocol/messages";
import { BACKENDS_BY_PREFERENCE, isSoftware, openBackend } from "./backends";
import type { ContextOptions, Device, EngineControl, ModelInfo } from "./engine";
import type { WorkerProgram } from "./engine-process";
import { explainEngineError, isModelFault } from "./explain";
import { occupyLargestContext } from "./pool-size";
import type { StatePipe } from "./state-pipe";
import { defaultThreads } from "./threads";

/** The most in one step, which sizes the compute buffers. Larger batches gain little. */
const STEP_TOKENS = { cpu: 128, gpu: 512 };
const PICKS_PER_STEP = 32;
/** Each slot preallocates a recurrent state or a sliding window, so other sequences wait on the host. */
export const SEQUENCE_SLOTS = 4;

/** Everything that decides which engine runs. Two equal targets can share one. */
export interface EngineTarget {
  model: { name: string; path: string; bytes: number; /** Changes whenever the file does. */ identity: string };
  backend: Backend | "auto";
  /** 0 follows the CPU quota. */
  threads: number;
  contextTokens: number;
  /** Negative for all. */
  gpuLayers: number;
  splitsAcrossGpus: boolean;
}

export interface LaunchOrder {
  target: EngineTarget;
  /** Run on the CPU, in place of a card that cannot be used just now. */
  standsIn: boolean;
  /** An ended engine with the same target. What it found out is not found out again. */
  predecessor?: RunningEngine;
}

export interface RunningEngine {
  target: EngineTarget;
  engine: EngineControl;
  states: Pick<StatePipe, "take" | "give">;
  info: ModelInfo;
  context: ContextOptions;
  backend: Backend;
  devices: Device[];
  description: string;
  standsIn: boolean;
  /** Where the model runs when nothing stands in the way. Unknown until it has. */
  usual?: Pick<RunningEngine, "backend" | "devices" | "context">;
  pid: number | null;
  ended: Promise<Error>;
  stop(): Promise<void>;
}

/** With `auto`, the CPU is chosen only where there is no GPU. A GPU that fails is an error, for the caller to weigh. */
export async function launchEngine(order: LaunchOrder, program: WorkerProgram): Promise<RunningEngine> {
  const wanted = order.standsIn ? "cpu" : (order.predecessor?.usual?.backend ?? order.target.backend);
  if (wanted !== "auto") return launchOn(wanted, order, program);

  const failures: unknown[] = [];
  for (const backend of BACKENDS_BY_PREFERENCE.filter((candidate) => candidate !== "cpu")) {
    try {
      return await launchOn(backend, order, program);
    } catch (error) {
      if (isModelFault(error)) throw error;
      if (!hasCode(error, "backend-unavailable")) failures.push(error);
    }
  }
  if (failures.length > 0) throw failures[0];
  return launchOn("cpu", order, program);
}

async function launchOn(backend: Backend, order: LaunchOrder, program: WorkerProgram): Promise<RunningEngine> {
  const { target, standsIn, predecessor } = order;
  const { process, devices: found, description } = await openBackend(backend, program);
  const devices = found.filter(
    ({ integrated }, index) => index === 0 || (target.splitsAcrossGpus && integrated === found[0]?.integrated),
  );
  const engine = process.calls;
  try {
    await engine.loadModel(target.model.path, { devices: devices.map(({ name }) => name), layers: target.gpuLayers });
    const info = predecessor?.info ?? (await engine.describe());
    const context = await occupy(engine, info, devices, order);
    return {
      ...{ target, engine, info, context, backend, devices, standsIn },
      description: devices.length > 1 ? devices.map((device) => device.description).join(" and ") : description,
      usual: standsIn ? predecessor?.usual : { backend, devices, context },
      states: process.states,
      pid: process.pid,
      ended: process.ended,
      stop: () => process.stop(),
    };
  } catch (error) {
    await process.stop();
    throw explainEngineError(error, target.model);
  }
}

/** A successor takes the context that its predecessor's state was saved from, with no warm-up. */
async function occupy(
  engine: EngineControl,
  { kind }: ModelInfo,
  devices: Device[],
  { target, standsIn, predecessor }: LaunchOrder,
): Promise<ContextOptions> {
  const stepTokens = devices.every(isSoftware) ? STEP_TOKENS.cpu : STEP_TOKENS.gpu;
  const known = standsIn ? predecessor?.context : predecessor?.usual?.context;
  if (known) {
    const context = { ...known, stepTokens };
    await engine.occupy(context);
    return context;
  }

  const wanted: ContextOptions = {
    tokens: target.contextTokens,
    // Dense state moves by ranges, which pass through one more sequence.
    sequences: SEQUENCE_SLOTS + Number(kind === "dense"),
    stepTokens,
    picksPerStep: PICKS_PER_STEP,
    threads: target.threads || defaultThreads(),
    // Flash attention regrows a scratch buffer, and Mesa 22's software device then follows stale pointers to it.
    flashAttention: !devices.some(isSoftware),
  };
  const freeBytes = async (): Promise<number> =>
    devices.length > 0
      ? (await engine.devices()).reduce((sum, device) => sum + device.freeBytes, 0)
      : availableMemory();
  return occupyLargestContext(engine, kind, wanted, freeBytes);
}
