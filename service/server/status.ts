import { concessionsOf, describePlacement } from "../engine/placement";
import { problemOf } from "../base/errors";
import {
  type Counters,
  type Holder,
  type MemoryUse,
  type Role,
  type RoleStatus,
  SLEEP_TIERS,
  type Status,
} from "../protocol/messages";
import type { Settings } from "../protocol/settings";
import type { ServerStatus } from "../protocol/team";
import { VERSION } from "../base/version";
import type { Configuration, Inspection } from "./configuration";
import type { Casting, Roles } from "./roles";
import { type ModelResidency, type Steward, USER } from "./steward";

export function zeroCounters(): Counters {
  return {
    promptTokensComputed: 0,
    promptTokensReused: 0,
    tokensGenerated: 0,
    backgroundTokensComputed: 0,
    stateBuffersAllocated: 0,
    stateBuffersRecycled: 0,
  };
}

/** The status with no service running: only what the disk says. */
export function restingStatus(configuration: Configuration, leases: Holder[]): Status {
  const completion = configuration.inspect();
  const resting = (role: Role, inspection: Inspection): RoleStatus => {
    const url = inspection.settings?.[`server.${role}Url`];
    return withServer(
      restingRole(inspection),
      url ? { url, model: null, contextTokens: null, problem: null, failure: null, isAnswering: false } : undefined,
    );
  };
  const roles = { completion: resting("completion", completion), chat: resting("chat", configuration.inspect("chat")) };
  return {
    version: VERSION,
    servicePid: null,
    ...roles.completion,
    roles,
    cardProblem: null,
    leases: configuration.isLentUntilResumed ? [USER, ...leases] : leases,
    warnings: completion.warnings,
    ...memoryOf([]),
    blocks: { total: 0, free: 0 },
    counters: zeroCounters(),
  };
}

/** Never asks an engine, so polling neither wakes it nor waits for it. */
export function liveStatus(
  configuration: Configuration,
  { card, residencies }: Steward,
  roles: Roles,
  serverOf: (role: Role, settings: Settings) => ServerStatus | undefined,
  counters: Counters,
): Status {
  const { settings, problem, warnings } = configuration.inspect();
  const cast = (role: Role): Casting =>
    settings ? roles.cast(role, settings) : { residency: residencies[role], problem };
  const castings = { completion: cast("completion"), chat: cast("chat") };
  const live = (role: Role): RoleStatus => withServer(liveRole(castings[role]), settings && serverOf(role, settings));
  const completion = live("completion");
  const chat = live("chat");
  const tier = ["resident" as const, ...SLEEP_TIERS].find((each) => each === completion.tier || each === chat.tier);
  const { state } = castings.completion.residency;
  const allocator = state.tier === "released" ? undefined : state.tenancy.occupant.cache.allocator;
  return {
    version: VERSION,
    servicePid: process.pid,
    ...completion,
    state: completion.state === "asleep" && tier === "resident" ? "ready" : completion.state,
    tier: tier ?? "released",
    roles: { completion, chat },
    cardProblem: card.problem ?? null,
    leases: card.holders,
    warnings: [...warnings, ...Object.values(residencies).flatMap(warningsOf)],
    ...memoryOf(Object.values(residencies)),
    blocks: { total: allocator?.totalBlocks ?? 0, free: allocator?.freeBlocks ?? 0 },
    counters: { ...counters },
  };
}

function restingRole({ target, problem }: Pick<Inspection, "target" | "problem">): RoleStatus {
  return {
    model: target ? { name: target.model.name, path: target.model.path } : null,
    state: target ? "asleep" : problem?.code === "no-model" ? "no-model" : "error",
    ...{ tier: "released", enginePid: null, backend: null, device: null, fit: null },
    contextTokens: target?.contextTokens ?? null,
    problem: problem ?? null,
    server: null,
  };
}

/** With a server, having no local model is a choice. */
function withServer(local: RoleStatus, server: ServerStatus | undefined): RoleStatus {
  return server ? { ...local, server, problem: local.state === "no-model" ? null : local.problem } : local;
}

function liveRole(casting: Casting): RoleStatus {
  const { residency, target } = casting;
  const { state } = residency;
  const status = restingRole(casting);
  if (state.tier !== "released") {
    const { pid, backend, description, placement } = state.running;
    const fit = placement ? describePlacement(state.running.target, placement) : null;
    Object.assign(status, { tier: state.tier, enginePid: pid, backend, device: description, fit });
  }
  if (!target) return status;
  status.contextTokens = state.tenancy?.occupant.chatter.contextTokens ?? status.contextTokens;

  const failure = residency.failureOf(target);
  if (residency.isWaking) return { ...status, state: "loading" };
  if (failure) return { ...status, state: "error", problem: problemOf(failure) };
  return { ...status, state: state.tier === "resident" ? "ready" : "asleep" };
}

function warningsOf({ state, replacedModelPath, crashes }: ModelResidency): string[] {
  const running = state.tier === "released" ? undefined : state.running;
  const concessions = running ? concessionsOf(running.target, running.context, running.placement) : [];
  return [
    ...(concessions.length > 0 ? [`To fit, ${String(running?.target.model.name)} has ${concessions.join(", ")}.`] : []),
    ...(replacedModelPath ? [`${replacedModelPath} changed on disk, so its cached prompts were dropped.`] : []),
    ...(crashes.warning ? [crashes.warning] : []),
  ];
}

function memoryOf(residencies: ModelResidency[]): MemoryUse {
  const deviceBytes = { weights: 0, kv: 0, compute: 0 };
  const hostBytes = { state: 0, weights: 0 };
  for (const { state } of residencies) {
    if (state.tier === "released") {
      hostBytes.state += state.tenancy?.engine.parkedBytes ?? 0;
      continue;
    }
    for (const part of ["weights", "kv", "compute"] as const) deviceBytes[part] += state.memory.deviceBytes[part];
    hostBytes.state += state.tenancy.occupant.cache.host.bytes;
    hostBytes.weights += state.memory.hostBytes.weights;
  }
  return { deviceBytes, hostBytes };
}
