import { problemOf } from "../protocol/errors";
import type { Counters, Status } from "../protocol/messages";
import { VERSION } from "../protocol/version";
import type { Configuration } from "./configuration";
import { type Steward, USER } from "./steward";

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
export function restingStatus(
  configuration: Configuration,
  { target, problem, warnings } = configuration.inspect(),
): Status {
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
    cardProblem: null,
    leases: configuration.isLentUntilResumed ? [USER] : [],
    warnings,
    deviceBytes: { weights: 0, kv: 0, compute: 0 },
    hostBytes: { state: 0, weights: 0 },
    blocks: { total: 0, free: 0 },
    counters: zeroCounters(),
  };
}

/** Never asks the engine, so polling neither wakes it nor waits for it. */
export function liveStatus(configuration: Configuration, { residency, card }: Steward, counters: Counters): Status {
  const inspection = configuration.inspect();
  const status: Status = {
    ...restingStatus(configuration, inspection),
    servicePid: process.pid,
    cardProblem: card.problem ?? null,
    leases: card.holders,
    warnings: [...inspection.warnings],
    counters: { ...counters },
  };
  const { state, replacedModelPath } = residency;
  if (state.tier === "released") {
    status.hostBytes.state = state.tenancy?.engine.parkedBytes ?? 0;
  } else {
    const { pid, backend, description, context, target } = state.running;
    Object.assign(status, state.memory, { enginePid: pid, tier: state.tier, backend, device: description });
    const { allocator, host } = state.tenancy.occupant.cache;
    status.blocks = { total: allocator.totalBlocks, free: allocator.freeBlocks };
    status.hostBytes = { ...status.hostBytes, state: host.bytes };
    if (context.tokens < target.contextTokens) {
      status.warnings.push(`Memory allows a KV cache of only ${context.tokens} tokens.`);
    }
  }
  if (replacedModelPath)
    status.warnings.push(`${replacedModelPath} changed on disk, so its cached prompts were dropped.`);
  if (!inspection.target) return status;

  const failure = residency.failureOf(inspection.target);
  if (residency.isWaking) return { ...status, state: "loading" };
  if (failure) return { ...status, state: "error", problem: problemOf(failure) };
  return { ...status, state: state.tier === "resident" ? "ready" : "asleep" };
}
