import type { SavedState } from "./host-memory";

/** Enough to delete a few words, or to go back to where the prompt was last anchored. */
const RECENT_KEPT = 6;

export interface CheckpointPolicy {
  /** The least distance between checkpoints that are neither recent nor at a branch point. */
  stepTokens: number;
  countMax: number;
}

export interface Checkpoint {
  /** How many tokens the state has seen. */
  position: number;
  state: SavedState;
}

/** One sequence's checkpoints, in order of position, which is also their order of age. */
export class Checkpoints implements Disposable {
  constructor(
    private readonly policy: CheckpointPolicy,
    private list: Checkpoint[] = [],
  ) {}

  get positions(): number[] {
    return this.list.map(({ position }) => position);
  }

  latestUpTo(position: number): Checkpoint | undefined {
    return this.list.findLast((checkpoint) => checkpoint.position <= position);
  }

  /**
   * The first position from `length` on that is a branch point, or a multiple of `stepTokens` after the last
   * checkpoint.
   */
  nextDue(length: number, branchPoints: readonly number[]): number {
    if (this.policy.countMax === 0) return Infinity;
    const last = this.list.at(-1)?.position ?? 0;
    const steps = Math.max(1, Math.ceil((length - last) / this.policy.stepTokens));
    const branchPoint = branchPoints.find((position) => position > last && position >= length) ?? Infinity;
    return Math.min(last + steps * this.policy.stepTokens, branchPoint);
  }

  /**
   * Keeps only those that are `stepTokens` apart, at a branch point or recent. It is called before a new one is saved,
   * so that the new one can reuse a buffer.
   */
  makeRoom(branchPoints: readonly number[]): void {
    let lastSpaced = 0;
    this.keep((checkpoint, index) => {
      const isSpaced = checkpoint.position - lastSpaced >= this.policy.stepTokens;
      if (isSpaced) lastSpaced = checkpoint.position;
      return isSpaced || branchPoints.includes(checkpoint.position) || index > this.list.length - RECENT_KEPT;
    });
    if (this.list.length >= this.policy.countMax) this.dropOne(branchPoints);
  }

  /** Drops the oldest that is not at a branch point, or else the oldest. */
  dropOne(branchPoints: readonly number[] = []): void {
    const victim = this.list.find(({ position }) => !branchPoints.includes(position)) ?? this.list[0];
    this.keep((checkpoint) => checkpoint !== victim);
  }

  add(checkpoint: Checkpoint): void {
    this.list.push(checkpoint);
  }

  dropBeyond(position: number): void {
    this.keep((checkpoint) => checkpoint.position <= position);
  }

  share(): Checkpoints {
    const copies = this.list.map(({ position, state }) => ({ position, state: state.share() }));
    return new Checkpoints(this.policy, copies);
  }

  [Symbol.dispose](): void {
    this.keep(() => false);
  }

  private keep(isKept: (checkpoint: Checkpoint, index: number) => boolean): void {
    this.list = this.list.filter((checkpoint, index) => {
      if (isKept(checkpoint, index)) return true;
      checkpoint.state[Symbol.dispose]();
      return false;
    });
  }
}
