import { totalOf } from "../base/bytes";
import { budgetedBytes, isWithin, sharesHostMemory } from "../engine/fit";
import { budgetOf, findMoreRoom, type GpuBudget, onTodaysCards, readUnpromised } from "../engine/placement";
import type { Evicted, PooledModel, TierState, WeightsEvicted } from "./tiers";

/** A model that draws on the budget. */
export interface BudgetMember {
  readonly state: TierState<PooledModel>;
  readonly lastUsedMs: number;
  /** It makes do with the room that the others leave, even while they are idle. */
  readonly evictsNone?: boolean;
  /** Moves it to the host with its state, unless it is at work. Resolves to whether that freed anything. */
  evictIfIdle(): Promise<boolean>;
}

interface Reservation {
  bytes: number;
  /** Called when it ends. */
  waiters: (() => void)[];
}

/** Divides `engine.gpuMemoryMiB` and `cache.hostMiB` among any number of models. */
export class MemoryBudget {
  /** What each model that is waking will hold. Without this, two that wake together would count on the same room. */
  private readonly reservations = new Map<BudgetMember, Reservation>();

  constructor(private readonly members: () => BudgetMember[]) {}

  gpuBudgetFor(member: BudgetMember): GpuBudget {
    return {
      heldByOthers: () => this.othersThan(member).reduce((sum, other) => sum + this.gpuBytesOf(other), 0),
      evictIdleModel: () => this.evictLeastRecentlyUsed(member.evictsNone ? [] : this.othersThan(member)),
      promisedToOthers: () => this.othersThan(member).reduce((sum, other) => sum + this.promisedTo(other), 0),
      whenOthersHaveWoken: () => this.whenOthersHaveWoken(member),
      reserve: (bytes) => void this.reservations.set(member, { waiters: [], ...this.reservations.get(member), bytes }),
    };
  }

  /** Call when a wake has ended, whichever way. */
  endReservation(member: BudgetMember): void {
    for (const resume of this.reservations.get(member)?.waiters ?? []) resume();
    this.reservations.delete(member);
  }

  /**
   * How much saved state `member` may keep on the host. The loaded models get equal shares. One that has more than its
   * share gives up the excess when it next saves, and until then the others get less.
   */
  hostBytesFor(member: BudgetMember, budgetBytes: number): number {
    const total = Math.min(budgetBytes, this.sharedMemoryLeft());
    const others = this.othersThan(member).flatMap(({ state }) => state.instance?.model.hostBytes() ?? []);
    const heldByOthers = others.reduce((sum, bytes) => sum + bytes, 0);
    return Math.min(total / (others.length + 1), total - heldByOthers);
  }

  private othersThan(member: BudgetMember): BudgetMember[] {
    return this.members().filter((other) => other !== member);
  }

  private gpuBytesOf(member: BudgetMember): number {
    return gpuBytesAt(member.state) + this.promisedTo(member);
  }

  private promisedTo(member: BudgetMember): number {
    return Math.max(0, (this.reservations.get(member)?.bytes ?? 0) - gpuBytesAt(member.state));
  }

  /** A model that waits holds no reservation, so two never wait for each other. */
  private async whenOthersHaveWoken(member: BudgetMember): Promise<void> {
    this.endReservation(member);
    const ends = [...this.reservations.values()].map(
      ({ waiters }) => new Promise<void>((resume) => waiters.push(resume)),
    );
    await Promise.all(ends);
  }

  private async evictLeastRecentlyUsed(candidates: BudgetMember[]): Promise<boolean> {
    for (const candidate of candidates.toSorted((a, b) => a.lastUsedMs - b.lastUsedMs)) {
      if (await candidate.evictIfIdle()) return true;
    }
    return false;
  }

  /** What is left for caches of a memory that GPU and CPU share. Unlimited where each has its own. */
  private sharedMemoryLeft(): number {
    const sharers = this.members().flatMap(({ state }) => {
      const { target, placement } = state.instance?.engine.running ?? {};
      if (!target || !placement || !sharesHostMemory(placement.devices)) return [];
      const heldBytes = state.tier === "resident" ? budgetedBytes(placement) : gpuBytesAt(state);
      return [{ budgetBytes: budgetOf(target, placement.devices), heldBytes }];
    });
    return sharers.reduce((left, { heldBytes }) => left - heldBytes, sharers[0]?.budgetBytes ?? Infinity);
  }
}

/** What a model holds of the GPU budget in this tier. */
function gpuBytesAt(state: TierState<unknown>): number {
  if (state.tier === "released" || !state.running.placement) return 0;
  const { deviceBytes, hostBytes } = state.memory;
  return totalOf(deviceBytes) + (sharesHostMemory(state.running.devices) ? hostBytes.weights : 0);
}

/**
 * Reserves the room that the model had before it slept, evicting idle models if need be, and resolves to whether there
 * was that much. It must be asked first, because some drivers never refuse an allocation and page to the host instead.
 */
export async function reserveRoomToWake(
  state: Evicted<unknown> | WeightsEvicted<unknown>,
  budget: GpuBudget,
): Promise<boolean> {
  const { placement, engine, target } = state.running;
  if (!placement) return true;
  for (;;) {
    const { devices: found, promisedBytes } = await readUnpromised(() => engine.devices(), budget);
    // Another model may have reserved room since the reading.
    if (budget.promisedToOthers() > promisedBytes) continue;
    const today = onTodaysCards(placement, found);
    if (!today) return false;
    // At `weights-evicted` the context is still there, so its memory is ours already.
    const devices = today.devices.map((device, index) => {
      const { kv = 0, compute = 0 } = state.tier === "evicted" ? {} : (today.estimate.devices[index] ?? {});
      return { ...device, freeBytes: device.freeBytes + kv + compute };
    });
    if (isWithin({ ...today, devices }, budgetOf(target, devices) - budget.heldByOthers())) {
      budget.reserve(budgetedBytes(today));
      return true;
    }
    if (!(await findMoreRoom(budget, promisedBytes))) return false;
  }
}
