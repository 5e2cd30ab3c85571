import { problemOf } from "../protocol/errors";
import type { Counters, Status } from "../protocol/messages";
import { VERSION } from "../protocol/version";
import type { Residency } from "../residency/residency";
import type { Inspection } from "./configuration";
import type { Workload, WorkloadTarget } from "./workload";

export function zeroCounters(): Counters {
  return {
    promptTokensComputed: 0,
    promptTokensReused: 0,
    tokensGenerated: 0,
    stateBuffersAllocated: 0,
    stateBuffersRecycled: 0,
  };
}

/** The status with no service running: only what the disk says. */
export function restingStatus({ target, problem, warnings }: Inspection): Status {
  return {
    version: VERSION,
    servicePid: null,
    enginePid: null,
    state: !problem ? "asleep" : problem.code === "no-model" ? "no-model" : "error",
    tier: "released",
    backend: null,
    device: null,
    model: target ? { name: target.model.name, path: target.model.path } : null,
    problem: problem ?? null,
    warnings,
    deviceBytes: { weights: 0, kv: 0, compute: 0 },
    hostBytes: { state: 0, weights: 0 },
    blocks: { total: 0, free: 0 },
    counters: zeroCounters(),
  };
}

/** Never asks the engine, so polling neither wakes it nor waits for it. */
export function liveStatus(
  inspection: Inspection,
  residency: Residency<Workload, WorkloadTarget>,
  counters: Counters,
): Status {
  const status = { ...restingStatus(inspection), servicePid: process.pid, counters: { ...counters } };
  const { state } = residency;
  if (state.tier !== "released") {
    const { pid, backend, device, warnings } = state.running;
    Object.assign(status, state.memory, { enginePid: pid, tier: state.tier, backend, device });
    const { allocator, host } = state.occupant.cache;
    status.blocks = { total: allocator.totalBlocks, free: allocator.freeBlocks };
    status.hostBytes = { ...status.hostBytes, state: host.bytes };
    status.warnings = [...status.warnings, ...warnings];
  }
  if (!inspection.target) return status;

  const failure = residency.failureOf(inspection.target);
  if (residency.isWaking) return { ...status, state: "loading" };
  if (failure) return { ...status, state: "error", problem: problemOf(failure) };
  return { ...status, state: state.tier === "resident" ? "ready" : "asleep" };
}
