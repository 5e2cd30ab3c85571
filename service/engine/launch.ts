// From a model file and a choice of back end to an engine that has proved it can compute.
import { availableMemory } from "node:process";
import { hasCode } from "../base/errors";
import type { ComputeBackend } from "../protocol/messages";
import { BACKENDS_BY_PREFERENCE, isSoftware, openBackend } from "./compute-backends";
import type { ContextOptions, Device, EngineControl, ModelInfo } from "./engine";
import type { WorkerProgram } from "./engine-process";
import { explainEngineError, isModelFault } from "./explain";
import { offloadOf } from "./fit";
import { Kernels } from "./kernels";
import { sendKnownModel } from "./known-model";
import { openPlacedProcess, placeOn, placeOnCpu } from "./placed-process";
import { type EngineTarget, type GpuBudget, type Placement, stepTokensOn, wantedContext } from "./placement";
import { occupyLargestContext } from "./pool-size";
import { checkAllocation, isElectron } from "./runtime";
import { withoutSmallSteps } from "./software-device";
import type { StatePipe, StateReceiver } from "./state-pipe";

export interface LaunchRequest {
  target: EngineTarget;
  /** Run on the CPU, in place of a card that cannot be used just now. */
  standsIn: boolean;
  /** An ended engine with the same target. What it found out is not found out again. */
  predecessor?: RunningEngine;
  /** Runs while the model loads, if the predecessor's state will fit. `hasLoaded` asks it to end. It must not reject. */
  sendStates?: (receiver: StateReceiver, hasLoaded: AbortSignal) => Promise<void>;
  budget?: GpuBudget;
}

export interface RunningEngine {
  target: EngineTarget;
  engine: EngineControl;
  states: Pick<StatePipe, "take" | "give">;
  /**
   * Set if the model was loaded without its tokenizer, so as to answer sooner. Tokenizing is slower until this has been
   * called. It may be called again, and a failure shows at the next text.
   */
  loadTokenizer?: () => Promise<unknown>;
  info: ModelInfo;
  context: ContextOptions;
  backend: ComputeBackend;
  devices: Device[];
  /** Both are undefined on the CPU. */
  placement?: Placement;
  kernels?: Kernels;
  description: string;
  standsIn: boolean;
  /** Where the model runs when nothing stands in the way. Unknown until it has. */
  usual?: Pick<RunningEngine, "backend" | "context" | "placement">;
  pid: number | null;
  ended: Promise<Error>;
  stop(): Promise<void>;
}

export function launchEngine(request: LaunchRequest, program: WorkerProgram): Promise<RunningEngine> {
  const wanted = request.standsIn ? "cpu" : (request.predecessor?.usual?.backend ?? request.target.backend);
  return onFirstThatWorks(wanted, (backend) => launchOn(backend, request, program));
}

/** Where a launch would put the model now. No weights are read. */
export function planLaunch(target: EngineTarget, program: WorkerProgram): Promise<Placement> {
  return onFirstThatWorks(target.backend, async (backend) => {
    const opened = await openBackend(backend, program);
    try {
      return await (backend === "cpu" ? placeOnCpu(opened, target) : placeOn(opened, { target }));
    } catch (error) {
      throw explainEngineError(error, target.model);
    } finally {
      await opened.process.stop();
    }
  });
}

/** With `auto`, the CPU is chosen only where there is no GPU. A GPU that fails is an error, for the caller to weigh. */
export async function onFirstThatWorks<T>(
  wanted: ComputeBackend | "auto",
  use: (backend: ComputeBackend) => Promise<T>,
): Promise<T> {
  if (wanted !== "auto") return use(wanted);
  const failures: unknown[] = [];
  for (const backend of BACKENDS_BY_PREFERENCE.filter((candidate) => candidate !== "cpu")) {
    try {
      return await use(backend);
    } catch (error) {
      if (isModelFault(error) || hasCode(error, "runtime-unsuitable")) throw error;
      if (!hasCode(error, "backend-unavailable")) failures.push(error);
    }
  }
  if (failures.length > 0) throw failures.find((error) => !hasCode(error, "device-missing")) ?? failures.at(-1);
  return use("cpu");
}

async function launchOn(
  backend: ComputeBackend,
  request: LaunchRequest,
  program: WorkerProgram,
): Promise<RunningEngine> {
  const { target, standsIn, predecessor, budget } = request;
  const earlier = predecessor?.usual?.placement;
  const { opened, planned } = await openPlacedProcess(backend, { target, earlier, budget }, program);
  const { process } = opened;
  const isOnSoftware = planned?.devices.some(isSoftware) ?? false;
  const engine = process.calls;
  try {
    if (isElectron(program.nodePath) && predecessor?.backend !== backend) {
      checkAllocation(target.model.name, (planned ?? (await placeOnCpu(opened, target))).estimate.largestAllocation);
    }
    const devices = planned?.devices ?? [];
    const receiver = { engine, states: process.states };
    const known = predecessor && (await sendKnownModel(predecessor.info, receiver));
    const loaded = new AbortController();
    const loading = engine.loadModel(
      target.model.path,
      offloadOf(planned ?? { devices, layers: 0 }),
      target.draft?.path,
      known,
    );
    // On the CPU nothing is uploaded, so the load is short and keeps two cores busy. Making the context leaves one free.
    if (!planned) await loading;
    const statesSent = earlierContext(request) && request.sendStates?.(receiver, loaded.signal);
    await loading;
    const info = predecessor?.info ?? (await engine.describe());
    const context = await occupy(engine, info, planned, request);
    loaded.abort();
    await statesSent;
    let tokenizerLoaded: Promise<unknown> | undefined;
    const placement = planned && { ...planned, context };
    return {
      target,
      info,
      context,
      backend,
      devices,
      placement,
      standsIn,
      engine: planned && isOnSoftware ? withoutSmallSteps(engine, planned) : engine,
      kernels: planned && new Kernels(context.stepTokens, { batchesPicks: !isOnSoftware }),
      description: devices.map((device) => device.description).join(" and ") || opened.description,
      usual: standsIn ? predecessor?.usual : { backend, context, placement },
      states: process.states,
      loadTokenizer: known && (() => (tokenizerLoaded ??= engine.loadTokenizer().catch(() => undefined))),
      pid: process.pid,
      ended: process.ended,
      stop: () => process.stop(),
    };
  } catch (error) {
    await process.stop();
    throw explainEngineError(error, target.model);
  }
}

/** The context that the predecessor's state was saved from, if its successor is to have the same. */
function earlierContext({ standsIn, predecessor }: LaunchRequest): ContextOptions | undefined {
  return standsIn ? predecessor?.context : predecessor?.usual?.context;
}

/** A successor takes the earlier context, with no warm-up. */
async function occupy(
  engine: EngineControl,
  { kind }: ModelInfo,
  planned: Placement | undefined,
  request: LaunchRequest,
): Promise<ContextOptions> {
  const known = earlierContext(request);
  if (known) {
    const context = { ...known, stepTokens: stepTokensOn(planned?.devices ?? []) };
    await engine.occupy(context);
    return context;
  }
  const freeBytes = async (): Promise<number> =>
    planned ? (await engine.devices()).reduce((sum, device) => sum + device.freeBytes, 0) : availableMemory();
  return occupyLargestContext(engine, kind, planned?.context ?? wantedContext(request.target, [], kind), freeBytes);
}
