import { Shared } from "./shared";

/** The right to fill `blockTokens` cells of the KV cache. It has no address, because llama.cpp chooses the cells. */
export type Block = Shared<null>;
/** One of the engine's sequence ids. */
export type Slot = Shared<number>;

/** Hands out the device's KV blocks and sequence slots. Callers check for room first. */
export class Allocator {
  private blocksTaken = 0;
  private readonly idleSlots: number[];

  constructor(
    readonly blockTokens: number,
    readonly totalBlocks: number,
    slots: number,
  ) {
    this.idleSlots = Array.from({ length: slots }, (_, id) => slots - 1 - id);
  }

  get freeBlocks(): number {
    return this.totalBlocks - this.blocksTaken;
  }

  get freeSlots(): number {
    return this.idleSlots.length;
  }

  blocksFor(tokens: number): number {
    return Math.ceil(tokens / this.blockTokens);
  }

  takeBlock(): Block {
    if (this.freeBlocks === 0) throw new Error("a block was taken from an empty pool");
    this.blocksTaken++;
    return Shared.own(null, () => this.blocksTaken--);
  }

  takeSlot(): Slot {
    const id = this.idleSlots.pop();
    if (id === undefined) throw new Error("a slot was taken when none was free");
    return Shared.own(id, () => this.idleSlots.push(id));
  }
}
