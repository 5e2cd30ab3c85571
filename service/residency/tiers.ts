// The four tiers and the moves between them. Each move names the tiers that it may start from.
import type { RunningEngine } from "../engine/launch";
import type { RestartableEngine } from "../engine/restartable-engine";
import type { MemoryUse } from "../protocol/messages";
import type { Tier } from "../protocol/tiers";

/** What the pool needs of a loaded model, which is its cache and its scheduler. */
export interface PooledModel {
  /** Set once it no longer knows what the engine holds. Both must then be replaced. */
  readonly fault?: { error: unknown };
  /** Its saved state and spare buffers. */
  hostBytes(): number;
  /** Runs sample steps, so that a GPU compiles its kernels before a key needs them. Real work goes first. */
  warmUp(signal: AbortSignal): Promise<void>;
  /** Saves its state before the context goes. It brings back what it needs, when it needs it. */
  moveToHost(): Promise<void>;
  /** Frees buffers that hold nothing, so that they are not carried out of an ending process. */
  dropSpares(): Promise<void>;
}

/** One load of a model. It lasts through every tier, and from one engine process to the next. */
export interface Instance<T> {
  engine: RestartableEngine;
  model: T;
}

interface InTier<T, Name extends Tier> {
  tier: Name;
  instance: Instance<T>;
  running: RunningEngine;
  /** As of the last move, so that reading it never waits for the engine. */
  memory: MemoryUse;
  /** The clock's `suspendedMs` when the process started. */
  suspendedMs: number;
}

export type Resident<T> = InTier<T, "resident">;
export type WeightsEvicted<T> = InTier<T, "weights-evicted">;
export type Evicted<T> = InTier<T, "evicted">;
export type Loaded<T> = Resident<T> | WeightsEvicted<T> | Evicted<T>;
export interface Released<T> {
  tier: "released";
  /** Absent before the first load, and after state was lost. */
  instance?: Instance<T>;
}
export type TierState<T> = Loaded<T> | Released<T>;

export async function evictWeights<T>(from: Resident<T>, keepHostCopy: boolean): Promise<WeightsEvicted<T>> {
  await from.running.engine.evictWeights(keepHostCopy);
  return arrive(from, "weights-evicted");
}

export async function evict<T extends PooledModel>(
  from: Resident<T> | WeightsEvicted<T>,
  keepHostCopy: boolean,
): Promise<Evicted<T>> {
  await from.instance.model.moveToHost();
  await from.running.engine.vacate(keepHostCopy);
  return arrive(from, "evicted");
}

/**
 * Brings the saved states into the service, and leaves the process for the caller to end.
 * Evicting comes first, since someone may be waiting for the memory.
 */
export async function park<T extends PooledModel>(from: Loaded<T>): Promise<Released<T>> {
  const { instance } = from.tier === "evicted" ? from : await evict(from, false);
  await instance.model.dropSpares();
  await instance.engine.park();
  return { tier: "released", instance };
}

/** On failure, whatever was allocated has been freed, and `from` still holds. */
export async function restore<T>(from: WeightsEvicted<T> | Evicted<T>): Promise<Resident<T>> {
  const { engine, context } = from.running;
  await (from.tier === "evicted" ? engine.occupy(context) : engine.restoreWeights());
  return arrive(from, "resident");
}

async function arrive<T, Name extends Tier>(from: Loaded<T>, tier: Name): Promise<InTier<T, Name>> {
  return { ...from, tier, memory: await from.running.engine.memoryUse() };
}
