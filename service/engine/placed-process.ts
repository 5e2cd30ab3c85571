// Asks real engine processes where a model should go, and leaves one open there.
import { availableMemory } from "node:process";
import type { ComputeBackend } from "../protocol/messages";
import { bestFirst, identityOf, type OpenBackend, openBackend } from "./compute-backends";
import type { WorkerProgram } from "./engine-process";
import { explainEngineError } from "./explain";
import { type Estimator, holdsAsMuch, offloadOf, withDraft } from "./fit";
import { type EngineTarget, type GpuBudget, place, type Placement, wantedContext } from "./placement";
import { openOnly } from "./visible-cards";

export interface PlacementRequest {
  target: EngineTarget;
  /** Where this target last ran. */
  earlier?: Placement;
  budget?: GpuBudget;
}

function estimatorFor({ model, draft }: EngineTarget, { process: { calls } }: OpenBackend): Estimator {
  return async (offload, context) => {
    const own = await calls.estimate(model.path, offload, context);
    return draft ? withDraft(own, await calls.estimate(draft.path, offload, context)) : own;
  };
}

export function placeOn(opened: OpenBackend, { target, earlier, budget }: PlacementRequest): Promise<Placement> {
  const hardware = {
    listDevices: async () => bestFirst(await opened.process.calls.listGpus()),
    estimator: estimatorFor(target, opened),
    budget,
  };
  return place(target, hardware, earlier);
}

/** An engine process, and where the model goes in it. On the CPU there is no choice to make. */
export interface PlacedProcess {
  opened: OpenBackend;
  planned?: Placement;
}

export async function openPlacedProcess(
  backend: ComputeBackend,
  request: PlacementRequest,
  program: WorkerProgram,
): Promise<PlacedProcess> {
  const { path, bytes } = request.target.model;
  // A larger file could push its own start out of the cache again.
  const readsAhead = bytes <= availableMemory() / 2 ? path : undefined;
  if (backend === "cpu") return { opened: await openBackend(backend, program, { readsAhead }) };
  const { earlier } = request;
  const plan = async (visibleCards?: string): Promise<Required<PlacedProcess>> => {
    // CUDA lists cards that it has no kernels for.
    const selfTestOn = backend === "cuda" && !earlier ? request.target.device : undefined;
    const opened = await openBackend(backend, program, { visibleCards, selfTestOn, readsAhead });
    try {
      return { opened, planned: { ...(await placeOn(opened, request)), selector: visibleCards } };
    } catch (error) {
      await opened.process.stop();
      throw explainEngineError(error, request.target.model);
    }
  };

  // On waking, first try the cards that it had, so that the others are not touched.
  if (earlier?.selector !== undefined) {
    const again = await plan(earlier.selector).catch(() => undefined);
    if (again && isNoWorse(again.planned, earlier)) return again;
    await again?.opened.process.stop();
  }
  // Plan with every card visible. If the model needs only some, start again in a process that sees just those.
  const survey = await plan();
  if (survey.planned.devices.length === survey.opened.devices.length) return survey;
  await survey.opened.process.stop();
  const { opened, ...renamed } = await openOnly(backend, survey.planned.devices, program);
  return { opened, planned: { ...survey.planned, ...renamed } };
}

function isNoWorse(now: Placement, earlier: Placement): boolean {
  const cardsOf = ({ devices }: Placement): string => devices.map(identityOf).sort().join();
  return cardsOf(now) === cardsOf(earlier) && holdsAsMuch(now, earlier);
}

/** Where the model would go on the CPU. */
export async function placeOnCpu(opened: OpenBackend, target: EngineTarget): Promise<Placement> {
  const estimator = estimatorFor(target, opened);
  const offload = offloadOf({ devices: [], layers: 0 });
  // The context depends on the model's kind of state, which a first estimate tells.
  const { kind } = await estimator(offload, wantedContext(target, [], "dense"));
  const context = wantedContext(target, [], kind);
  const estimate = await estimator(offload, context);
  return { devices: [], layers: target.gpuLayers, context, estimate, roomBytes: availableMemory() };
}
