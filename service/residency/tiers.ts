// The four tiers and the moves between them. Each move names the tiers that it may start from.
import type { RestartableEngine } from "../engine/restartable-engine";
import type { RunningEngine } from "../engine/launch";
import type { MemoryUse, Tier } from "../protocol/messages";

/** What is built on an engine: the cache, and all that uses it. */
export interface Occupant {
  /** Set once it no longer knows what the engine holds. Both must then be replaced. */
  readonly fault?: { error: unknown };
  /** Has a GPU compile what later work will need. It gives way to that work, and is soon done the second time. */
  warmUp(signal: AbortSignal): Promise<void>;
  /** Saves its state before the context goes. It brings back what it needs, when it needs it. */
  moveToHost(): Promise<void>;
  /** Frees buffers that hold nothing, so that they are not carried out of an ending process. */
  dropSpares(): Promise<void>;
}

/** One model's state. It lasts through every tier, and from one engine process to the next. */
export interface Tenancy<T> {
  engine: RestartableEngine;
  occupant: T;
}

interface At<T, Name extends Tier> {
  tier: Name;
  tenancy: Tenancy<T>;
  running: RunningEngine;
  /** As of the last move, so that reading it never waits for the engine. */
  memory: MemoryUse;
  /** The clock's `suspendedMs` when the process started. */
  suspendedMs: number;
}

export type Resident<T> = At<T, "resident">;
export type WeightsEvicted<T> = At<T, "weights-evicted">;
export type Evicted<T> = At<T, "evicted">;
export type Loaded<T> = Resident<T> | WeightsEvicted<T> | Evicted<T>;
export interface Released<T> {
  tier: "released";
  /** Absent before the first load, and after state was lost. */
  tenancy?: Tenancy<T>;
}
export type TierState<T> = Loaded<T> | Released<T>;

export async function evictWeights<T>(from: Resident<T>, keepHostCopy: boolean): Promise<WeightsEvicted<T>> {
  await from.running.engine.evictWeights(keepHostCopy);
  return arrive(from, "weights-evicted");
}

export async function evict<T extends Occupant>(
  from: Resident<T> | WeightsEvicted<T>,
  keepHostCopy: boolean,
): Promise<Evicted<T>> {
  await from.tenancy.occupant.moveToHost();
  await from.running.engine.vacate(keepHostCopy);
  return arrive(from, "evicted");
}

/** The process is left for the caller to end. Evicting comes first, since someone may be waiting for the memory. */
export async function park<T extends Occupant>(from: Loaded<T>): Promise<Released<T>> {
  const { tenancy } = from.tier === "evicted" ? from : await evict(from, false);
  await tenancy.occupant.dropSpares();
  await tenancy.engine.park();
  return { tier: "released", tenancy };
}

/** On failure, whatever was allocated has been freed, and `from` still holds. */
export async function restore<T>(from: WeightsEvicted<T> | Evicted<T>): Promise<Resident<T>> {
  const { engine, context } = from.running;
  await (from.tier === "evicted" ? engine.occupy(context) : engine.restoreWeights());
  return arrive(from, "resident");
}

async function arrive<T, Name extends Tier>(from: Loaded<T>, tier: Name): Promise<At<T, Name>> {
  return { ...from, tier, memory: await from.running.engine.memoryUse() };
}
