import type { Feed } from "./engine";
import { sizeClassOf, tokensIn } from "./kernels";
import type { WorkerCall } from "./worker-calls";

/** Generous, since the scheduler aims at steps of a second at most. */
const USUAL_MS = 60_000;
/** A machine that has been slow gets this many times its slowest step. */
const SLOWNESS_ALLOWED = 4;
/** For a call that may read the whole model from a slow disk, or compile kernels. */
const PATIENT_MS = 900_000;

type Method = WorkerCall["method"];
const LOADS: Method[] = ["loadModel", "occupy", "restoreWeights"];
const PATIENT_CALLS: Method[] = [...LOADS, "estimate", "checkGpu"];

/** How long one engine process may take over a call before it counts as stuck. */
export class Deadlines {
  private slowestStepMs = 0;
  private compilesKernels = false;
  /** Mapped weights are read from the disk by the first step that needs them. */
  private hasStepped = false;
  /** The kinds of step that have run, and so have their kernels. */
  private readonly compiled = new Set<string>();

  limitMs(call: WorkerCall): number {
    const isPatient = PATIENT_CALLS.includes(call.method) || this.isFirstOfItsKind(call);
    return isPatient ? PATIENT_MS : Math.max(USUAL_MS, SLOWNESS_ALLOWED * this.slowestStepMs);
  }

  noteDone(call: WorkerCall, ms: number): void {
    if (call.method === "loadGpuBackend") this.compilesKernels = true;
    if (LOADS.includes(call.method)) this.hasStepped = false;
    const kind = stepKindOf(call);
    if (kind === undefined) return;
    if (!this.isFirstOfItsKind(call)) this.slowestStepMs = Math.max(this.slowestStepMs, ms);
    this.hasStepped = true;
    this.compiled.add(kind);
  }

  private isFirstOfItsKind(call: WorkerCall): boolean {
    const kind = stepKindOf(call);
    return kind !== undefined && (!this.hasStepped || (this.compilesKernels && !this.compiled.has(kind)));
  }
}

function stepKindOf({ method, args }: WorkerCall): string | undefined {
  if (method !== "step" && method !== "draftStep") return undefined;
  return `${method} ${sizeClassOf(tokensIn([args[0]].flat() as Feed[]))}`;
}
