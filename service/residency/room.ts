import { budgetedBytes, isWithin, sharesHostMemory } from "../engine/fit";
import { budgetOf, type Neighbour, onTodaysCards } from "../engine/placement";
import { totalOf } from "../base/bytes";
import type { Evicted, TierState, WeightsEvicted } from "./tiers";

/** What a model holds of the GPU budget in this tier. */
export function budgetedBytesAt(state: TierState<unknown>): number {
  if (state.tier === "released" || !state.running.placement) return 0;
  const { deviceBytes, hostBytes } = state.memory;
  return totalOf(deviceBytes) + (sharesHostMemory(state.running.devices) ? hostBytes.weights : 0);
}

/** Asked first because some drivers never refuse an allocation, and page to the host instead. */
export async function hasRoomToWake(
  state: Evicted<unknown> | WeightsEvicted<unknown>,
  neighbour?: Neighbour,
): Promise<boolean> {
  const { placement, engine, target } = state.running;
  if (!placement) return true;
  const today = onTodaysCards(placement, await engine.devices());
  if (!today) return false;
  // At `weights-evicted` the context is still there, so its memory is ours already.
  const devices = today.devices.map((device, index) => {
    const { kv = 0, compute = 0 } = state.tier === "evicted" ? {} : (today.estimate.devices[index] ?? {});
    return { ...device, freeBytes: device.freeBytes + kv + compute };
  });
  return isWithin({ ...today, devices }, budgetOf(target, devices) - (neighbour?.budgetedBytes() ?? 0));
}

/** What is left for caches of a memory that GPU and CPU share. Unlimited where each has its own. */
export function sharedBytesLeft(states: TierState<unknown>[]): number {
  const sharers = states.flatMap((state) => {
    const { target, placement } = state.tenancy?.engine.running ?? {};
    if (!target || !placement || !sharesHostMemory(placement.devices)) return [];
    const heldBytes = state.tier === "resident" ? budgetedBytes(placement) : budgetedBytesAt(state);
    return [{ budgetBytes: budgetOf(target, placement.devices), heldBytes }];
  });
  return sharers.reduce((left, { heldBytes }) => left - heldBytes, sharers[0]?.budgetBytes ?? Infinity);
}
