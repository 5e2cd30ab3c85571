import type { LoadedModel, ModelTarget } from "../backends/local/loaded-model";
import type { RemoteBackend } from "../backends/remote/remote-backend";
import { problemOf } from "../base/errors";
import { VERSION } from "../base/version";
import { isSoftware } from "../engine/compute-backends";
import { concessionsOf, describePlacement } from "../engine/placement";
import type { Counters, Holder, LoadedModelStatus, MemoryUse, RoleStatus, Status } from "../protocol/messages";
import { byRole, type Role, ROLES } from "../protocol/roles";
import type { ServerKeys, ServerStatus } from "../protocol/team";
import { SLEEP_TIERS } from "../protocol/tiers";
import type { Card } from "../residency/gpu/card";
import { USER } from "../residency/leases/leases";
import type { ModelPool } from "../residency/model-pool";
import type { Residency } from "../residency/residency";
import type { Assignment, Roles } from "../residency/roles";
import type { Configuration } from "./configuration";

type ModelResidency = Residency<LoadedModel, ModelTarget>;

export interface StatusSources {
  configuration: Configuration;
  pool: ModelPool<LoadedModel, ModelTarget>;
  roles: Roles<LoadedModel, ModelTarget>;
  remotes: Record<Role, RemoteBackend>;
  counters: Counters;
  lingerSeconds: number | null;
}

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
  const roles = byRole((role) => {
    const inspection = configuration.inspect(role);
    const url = inspection.settings?.[`server.${role}Url`];
    return withServer(
      restingRole(inspection),
      url ? { url, model: null, contextTokens: null, problem: null, failure: null, isAnswering: false } : undefined,
    );
  });
  return {
    version: VERSION,
    servicePid: null,
    ...roles.completion,
    roles,
    loadedModels: [],
    lingerSeconds: null,
    cardProblem: null,
    leases: configuration.isLentUntilResumed ? [USER, ...leases] : leases,
    warnings: configuration.inspect().warnings,
    ...memoryOf([]),
    blocks: { total: 0, free: 0 },
    counters: zeroCounters(),
  };
}

/** Never asks an engine, so polling neither wakes it nor waits for it. */
export function liveStatus(
  { configuration, pool, roles, remotes, counters, lingerSeconds }: StatusSources,
  keys?: ServerKeys,
): Status {
  const { settings, problem, warnings } = configuration.inspect();
  const assignments = byRole((role) => (settings ? roles.assignmentOf(role, settings) : { problem }));
  const residencies = byRole((role) => roles.residencyOf(role, assignments[role]));
  const statuses = byRole((role) =>
    withServer(liveRole(assignments[role], residencies[role]), settings && remotes[role].statusFor({ settings, keys })),
  );
  const { completion } = statuses;
  const tier = ["resident" as const, ...SLEEP_TIERS].find((each) => pool.all.some(({ state }) => state.tier === each));
  const state = residencies.completion?.state;
  const allocator = state?.tier === "released" ? undefined : state?.instance.model.cache.allocator;
  return {
    version: VERSION,
    servicePid: process.pid,
    ...completion,
    state: completion.state === "asleep" && tier === "resident" ? "ready" : completion.state,
    tier: tier ?? "released",
    roles: statuses,
    loadedModels: pool.all.flatMap((residency) => {
      const served = ROLES.filter((role) => residencies[role] === residency);
      return loadedModelOf(residency, served, pool.card) ?? [];
    }),
    lingerSeconds,
    cardProblem: pool.card.problem ?? null,
    leases: pool.card.holders,
    warnings: [...warnings, ...pool.all.flatMap(warningsOf)],
    ...memoryOf(pool.all),
    blocks: { total: allocator?.totalBlocks ?? 0, free: allocator?.freeBlocks ?? 0 },
    counters: { ...counters },
  };
}

function restingRole({ target, problem }: Assignment<ModelTarget>): RoleStatus {
  return {
    model: target ? { name: target.model.name, path: target.model.path } : null,
    state: target ? "asleep" : problem?.code === "no-model" ? "no-model" : "error",
    tier: "released",
    enginePid: null,
    backend: null,
    device: null,
    fit: null,
    contextTokens: target?.contextTokens ?? null,
    problem: problem ?? null,
    server: null,
  };
}

/** With a server, having no local model is a choice. */
function withServer(local: RoleStatus, server: ServerStatus | undefined): RoleStatus {
  return server ? { ...local, server, problem: local.state === "no-model" ? null : local.problem } : local;
}

function liveRole(assignment: Assignment<ModelTarget>, residency: ModelResidency | undefined): RoleStatus {
  const status = restingRole(assignment);
  if (!residency) return status;
  const { target } = assignment;
  const { state } = residency;
  if (state.tier !== "released") {
    const { pid, backend, description, placement } = state.running;
    const fit = placement ? describePlacement(state.running.target, placement) : null;
    Object.assign(status, { tier: state.tier, enginePid: pid, backend, device: description, fit });
  }
  if (!target) return status;
  status.contextTokens = state.instance?.model.contextTokens ?? status.contextTokens;

  const failure = residency.failureOf(target);
  if (residency.isWaking) return { ...status, state: "loading" };
  if (failure) return { ...status, state: "error", problem: problemOf(failure) };
  return { ...status, state: state.tier === "resident" ? "ready" : "asleep" };
}

function loadedModelOf(residency: ModelResidency, roles: Role[], card: Card): LoadedModelStatus | undefined {
  const { state, loadedTarget, isBusy, comingSleeps } = residency;
  if (!loadedTarget) return undefined;
  const running = state.tier === "released" ? undefined : state.running;
  const enginePid = running?.pid ?? null;
  return {
    name: loadedTarget.model.name,
    path: loadedTarget.model.path,
    roles,
    tier: state.tier,
    enginePid,
    driverPid: enginePid === null ? null : card.listedPidOf(enginePid),
    busIds: running?.devices.filter((device) => !isSoftware(device)).map(({ busId }) => busId) ?? [],
    deviceBytes: memoryOf([residency]).deviceBytes,
    isBusy,
    sleeps: comingSleeps.map(({ tier, inMs }) => ({ tier, inSeconds: Math.ceil(inMs / 1000) })),
  };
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
      hostBytes.state += state.instance?.engine.parkedBytes ?? 0;
      continue;
    }
    for (const part of ["weights", "kv", "compute"] as const) deviceBytes[part] += state.memory.deviceBytes[part];
    hostBytes.state += state.instance.model.hostBytes();
    hostBytes.weights += state.memory.hostBytes.weights;
  }
  return { deviceBytes, hostBytes };
}
