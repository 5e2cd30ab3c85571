import type { Engine, StatePart } from "../engine/engine";
import type { Counters } from "../protocol/messages";
import { Shared } from "./shared";

/** Sizes are rounded up by at most this share, so that states of nearly one size can use each other's buffers. */
const SIZE_CLASS_STEP = 1 / 8;
/** A spare buffer is not spent on a state that would leave more than half of it empty. */
const WASTE_FACTOR_MAX = 2;

interface StateBuffer {
  id: number;
  capacity: number;
}

/** Bytes in the engine process. The service holds only this handle. */
export type SavedState = Shared<StateBuffer>;

export interface HostMemoryOptions {
  engine: Engine;
  /** Read at each save, because it shrinks when another model needs its share. */
  budgetBytes: () => number;
  counters: Counters;
}

/** All saved state, within one budget. A buffer that is no longer used becomes a spare, until its room is needed. */
export class HostMemory {
  private allocatedBytes = 0;
  private nextId = 0;
  /** The oldest first. */
  private readonly spare: StateBuffer[] = [];

  constructor(private readonly options: HostMemoryOptions) {}

  /** In use and spare together. */
  get bytes(): number {
    return this.allocatedBytes;
  }

  /**
   * Copies `part` to the host, or resolves to undefined if there is no room. While room is short it advances
   * `evictions`, and each iteration of that frees some saved state, the least valuable first.
   */
  async save(part: StatePart, evictions: Iterator<unknown>): Promise<SavedState | undefined> {
    const { engine } = this.options;
    const buffer = await this.obtain(await engine.stateSize(part), evictions);
    if (!buffer) return undefined;
    await engine.saveState(part, buffer.id);
    return Shared.own(buffer, () => this.spare.push(buffer));
  }

  /** Frees all but the `count` newest spare buffers. */
  async trim(count: number): Promise<void> {
    while (this.spare.length > count) await this.freeOldestSpare();
  }

  private async obtain(size: number, evictions: Iterator<unknown>): Promise<StateBuffer | undefined> {
    const { engine, counters } = this.options;
    const budgetBytes = this.options.budgetBytes();
    const capacity = sizeClassOf(size);
    if (capacity > budgetBytes) return undefined;

    for (;;) {
      const fitting = this.spare.findLastIndex(
        (spare) => spare.capacity >= size && spare.capacity <= WASTE_FACTOR_MAX * size,
      );
      if (fitting >= 0) {
        counters.stateBuffersRecycled++;
        return this.spare.splice(fitting, 1)[0];
      }
      if (this.allocatedBytes + capacity <= budgetBytes) break;
      if (this.spare.length > 0) await this.freeOldestSpare();
      else if (evictions.next().done) return undefined;
    }

    const buffer = { id: this.nextId++, capacity };
    this.allocatedBytes += capacity;
    counters.stateBuffersAllocated++;
    await engine.allocateState(buffer.id, capacity, true);
    return buffer;
  }

  private async freeOldestSpare(): Promise<void> {
    const buffer = this.spare.shift();
    if (!buffer) return;
    await this.options.engine.freeState(buffer.id);
    this.allocatedBytes -= buffer.capacity;
  }
}

function sizeClassOf(size: number): number {
  const step = Math.max(1, 2 ** Math.floor(Math.log2(size)) * SIZE_CLASS_STEP);
  return Math.ceil(size / step) * step;
}
