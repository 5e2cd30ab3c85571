// From a model file and a choice of back end to an engine that has proved it can compute.
import { availableMemory } from "node:process";
import { hasCode, messageOf, PilotlightError, problemOf } from "../protocol/errors";
import type { Backend } from "../protocol/messages";
import { BACKENDS_BY_PREFERENCE, openBackend } from "./backends";
import type { ContextOptions, Engine, ModelInfo } from "./engine";
import type { WorkerProgram } from "./engine-process";
import { occupyLargestContext } from "./pool-size";
import { defaultThreads } from "./threads";

/** The most in one step, which sizes the compute buffers. Larger batches gain little. */
const STEP_TOKENS = { cpu: 128, gpu: 512 };
const PICKS_PER_STEP = 32;
/** Each slot preallocates a recurrent state or a sliding window, so other sequences wait on the host. */
export const SEQUENCE_SLOTS = 4;

/** Everything that decides which engine runs. Two equal targets can share one. */
export interface EngineTarget {
  model: { name: string; path: string; /** Changes whenever the file does. */ identity: string };
  backend: Backend | "auto";
  /** 0 follows the CPU quota. */
  threads: number;
  contextTokens: number;
}

export interface RunningEngine {
  target: EngineTarget;
  engine: Engine;
  info: ModelInfo;
  context: ContextOptions;
  backend: Backend;
  device: string;
  pid: number | null;
  /** Where it falls short of the target, or why a GPU that is present was passed over. */
  warnings: string[];
  ended: Promise<PilotlightError>;
  stop(): Promise<void>;
}

export async function launchEngine(target: EngineTarget, program: WorkerProgram): Promise<RunningEngine> {
  if (target.backend !== "auto") return launchOn(target.backend, target, program, []);

  const warnings: string[] = [];
  for (const backend of BACKENDS_BY_PREFERENCE.filter((candidate) => candidate !== "cpu")) {
    try {
      return await launchOn(backend, target, program, warnings);
    } catch (error) {
      if (isModelFault(error)) throw error;
      const warning = `The model does not run on ${backend}. ${problemOf(error).problem}`;
      if (!hasCode(error, "backend-unavailable")) warnings.push(warning);
    }
  }
  return launchOn("cpu", target, program, warnings);
}

/** Trying again with the same file would fail the same way, on any back end. */
export function isModelFault(error: unknown): boolean {
  return hasCode(error, "model-damaged", "model-unsupported");
}

async function launchOn(
  backend: Backend,
  target: EngineTarget,
  program: WorkerProgram,
  warnings: string[],
): Promise<RunningEngine> {
  const { process, device, description } = await openBackend(backend, program);
  const engine = process.calls;
  try {
    const info = await engine.loadModel(target.model.path, device?.name ?? "");
    const wanted: ContextOptions = {
      tokens: target.contextTokens,
      // Dense state moves by ranges, which pass through one more sequence.
      sequences: SEQUENCE_SLOTS + Number(info.kind === "dense"),
      stepTokens: device ? STEP_TOKENS.gpu : STEP_TOKENS.cpu,
      picksPerStep: PICKS_PER_STEP,
      threads: target.threads || defaultThreads(),
      // Flash attention regrows a scratch buffer, and Mesa 22's software device then follows stale pointers to it.
      flashAttention: !description.startsWith("llvmpipe"),
    };
    const freeBytes = (): Promise<number> => (device ? engine.freeDeviceBytes() : Promise.resolve(availableMemory()));
    const context = await occupyLargestContext(engine, info.kind, wanted, freeBytes);
    if (context.tokens < wanted.tokens) warnings.push(`Memory allows a KV cache of only ${context.tokens} tokens.`);

    const { pid, ended } = process;
    const stop = (): Promise<void> => process.stop();
    return { target, engine, info, context, backend, device: description, pid, warnings, ended, stop };
  } catch (error) {
    await process.stop();
    throw explainEngineError(error, target);
  }
}

/** Words the addon's coded failures for people. */
export function explainEngineError(error: unknown, { model }: EngineTarget): unknown {
  if (error instanceof PilotlightError) return error;
  if (hasCode(error, "model-damaged")) {
    return new PilotlightError("model-damaged", {
      problem: `The model ${model.path} is cut short or damaged: ${messageOf(error)}.`,
      remedy:
        'Download it again (add --force to `pilotlight models pull`), or set "completion.model" to another model.',
    });
  }
  if (hasCode(error, "model-unsupported")) {
    return new PilotlightError("model-unsupported", {
      problem: `llama.cpp cannot load ${model.path} (${messageOf(error)}).`,
      remedy: 'Set "completion.model" to a GGUF language model; `pilotlight models list` names some.',
    });
  }
  if (hasCode(error, "memory-short")) {
    return new PilotlightError("memory-short", {
      problem: `There is not enough memory for ${model.name} (${messageOf(error)}).`,
      remedy: 'Close another program that uses the GPU, lower "engine.contextTokens", or choose a smaller model.',
    });
  }
  return error;
}
