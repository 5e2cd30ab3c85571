import type { StateKind, Token } from "../engine/engine";
import type { Checkpoints } from "./checkpoints";
import type { SavedState } from "./host-memory";
import { type SequenceRequest, Sequence, type SequenceParts } from "./sequence";

/**
 * A sequence with recurrent or sliding-window state. Beyond its last step it goes back only to a checkpoint, and it
 * moves only whole: llama.cpp would copy a range with the current recurrent state, and never reclaims a shared
 * window's cells.
 */
export class CheckpointedSequence extends Sequence {
  private saved?: SavedState;

  constructor(
    parts: SequenceParts,
    readonly checkpoints: Checkpoints,
    private readonly kind: Exclude<StateKind, "dense">,
  ) {
    super(parts);
  }

  blocksToAdmit(request: SequenceRequest): number {
    return this.blocksWanted(request) - this.blocks.length;
  }

  async admit(request: SequenceRequest): Promise<void> {
    const length = this.resumePosition(request.tokens);
    this.reserveBlocks(this.blocksWanted(request));
    if (!this.isOnDevice) {
      this.slot = this.parts.allocator.takeSlot();
      const whole = { kind: "whole", sequence: this.id } as const;
      if (this.saved && length > 0) await this.parts.engine.restoreState(whole, this.saved.value.id);
    }
    if (length < this.tokens.length) await this.rewind(length);
  }

  async rewind(length: number): Promise<void> {
    const { engine } = this.parts;
    const checkpoint = this.checkpoints.latestUpTo(length);
    if (checkpoint) await engine.restoreState({ kind: "checkpoint", sequence: this.id }, checkpoint.state.value.id);
    await engine.truncate(this.id, length);
    this.cut(length);
  }

  override append(tokens: readonly Token[]): void {
    this.dropHostCopy();
    super.append(tokens);
  }

  /**
   * Nothing is copied: llama.cpp writes the step's new state beside one that another sequence shares. Its own rollback,
   * `n_rs_seq`, would take a whole state for each guess in every slot.
   */
  override async beforeGuessing(): Promise<void> {
    if (this.kind !== "sliding-window") await this.parts.engine.share(this.id, this.parts.scratch, 0, 0);
  }

  checkpointDue(branchPoints: readonly number[]): number {
    // Strictly ahead: a checkpoint that was due at this very length, and found no room, is skipped.
    return this.checkpoints.nextDue(this.tokens.length + 1, branchPoints);
  }

  async takeCheckpoint(branchPoints: readonly number[]): Promise<void> {
    this.checkpoints.makeRoom(branchPoints);
    const state = await this.parts.save({ kind: "checkpoint", sequence: this.id }, this);
    if (state) this.checkpoints.add({ position: this.tokens.length, state });
  }

  async saveToHost(): Promise<boolean> {
    if (this.tokens.length === 0) return true;
    this.saved ??= await this.parts.save({ kind: "whole", sequence: this.id }, this);
    return this.saved !== undefined;
  }

  fork(): CheckpointedSequence {
    const fork = new CheckpointedSequence(this.parts, this.checkpoints.share(), this.kind);
    fork.tokens = [...this.tokens];
    fork.saved = this.saved?.share();
    fork.dropUnsaved();
    return fork;
  }

  *evictions(): Generator<void> {
    this.dropHostCopy();
    yield;
    while (this.checkpoints.positions.length > 0) {
      this.checkpoints.dropOne();
      yield;
    }
  }

  forget(): void {
    this.cut(0);
  }

  protected rewindPointUpTo(limit: number): number {
    return limit === this.tokens.length ? limit : (this.checkpoints.latestUpTo(limit)?.position ?? 0);
  }

  /**
   * A step overwrites only cells that had left the window before it began, so a window can go back to any of its
   * tokens.
   */
  protected async takeBack(length: number, stepStart: number): Promise<void> {
    const { engine, scratch } = this.parts;
    const isWindow = this.kind === "sliding-window";
    if (!isWindow) await engine.share(scratch, this.id, 0, 0);
    this.cut(isWindow ? length : stepStart);
    await engine.truncate(this.id, this.tokens.length);
  }

  protected dropUnsaved(): void {
    if (!this.saved) this.cut(0);
  }

  /** The whole state is restored before it is cut back, so it may need more blocks than the request does. */
  private blocksWanted({ lengthMax }: SequenceRequest): number {
    // Blocks count full-attention cells. Recurrent state and a window have a fixed size, and come with the slot.
    return this.kind === "recurrent" ? 0 : this.parts.allocator.blocksFor(Math.max(lengthMax, this.tokens.length));
  }

  private cut(length: number): void {
    this.tokens.length = length;
    this.checkpoints.dropBeyond(length);
    this.dropHostCopy();
  }

  private dropHostCopy(): void {
    this.saved?.[Symbol.dispose]();
    this.saved = undefined;
  }
}
