import type { StatePart, Token } from "../engine/engine";
import type { SavedState } from "./host-memory";
import { type SequenceRequest, Sequence } from "./sequence";
import { disposeAll, Shared } from "./shared";

/** One block's worth of KV, wherever it is. Sequences with a common prefix hold the same segments. */
interface Segment {
  /** Its copy on the host, if it has one. */
  saved?: SavedState;
  /** The sequences that have it on the device. They share one block, and the same cells. */
  onDevice: Set<BlockSequence>;
}

/** A dense model's sequence. It can be cut anywhere, so it is shared and spilled a block at a time. */
export class BlockSequence extends Sequence {
  private segments: Shared<Segment>[] = [];

  blocksToAdmit(request: SequenceRequest): number {
    const length = this.resumePosition(request.tokens);
    const firstWrittenBlock = this.firstWrittenBlock(request, length);
    const wanted = this.parts.allocator.blocksFor(request.lengthMax);
    if (!this.isOnDevice) {
      // Segments that will only be read need no block if another sequence has them on the device.
      const shareable = this.segments.slice(0, firstWrittenBlock).filter(({ value }) => value.onDevice.size > 0);
      return wanted - shareable.length;
    }
    // It keeps its blocks before the first written one. The rest are given back, which frees those that are not shared.
    const freed = this.blocks.slice(firstWrittenBlock).filter((block) => block.isSoleHolder);
    return wanted - firstWrittenBlock - freed.length;
  }

  async admit(request: SequenceRequest): Promise<void> {
    const { engine, allocator } = this.parts;
    const length = this.resumePosition(request.tokens);
    const firstWrittenBlock = this.firstWrittenBlock(request, length);
    // A block that is restored comes whole, and may hold tokens beyond `length`.
    const mayHoldMore = length < this.tokens.length || !this.isOnDevice;

    this.cut(length);
    this.unshareFrom(firstWrittenBlock);
    if (this.isOnDevice) disposeAll(this.blocks.splice(firstWrittenBlock));
    else await this.load();
    if (mayHoldMore) await engine.truncate(this.id, length);
    this.reserveBlocks(allocator.blocksFor(request.lengthMax));
  }

  async rewind(length: number): Promise<void> {
    this.cut(length);
    await this.parts.engine.truncate(this.id, length);
  }

  override append(tokens: readonly Token[]): void {
    const { allocator } = this.parts;
    // A partly filled block is about to change, so its copy on the host would be out of date.
    const unfinished = this.segments[Math.floor(this.tokens.length / allocator.blockTokens)]?.value;
    if (unfinished) dropHostCopy(unfinished);
    super.append(tokens);
    while (this.segments.length < allocator.blocksFor(this.tokens.length)) this.segments.push(this.newSegment());
  }

  /** Dense state can be cut back to any position, so it needs no checkpoints. */
  checkpointDue(): number {
    return Infinity;
  }

  takeCheckpoint(): Promise<void> {
    return Promise.resolve();
  }

  async saveToHost(): Promise<boolean> {
    for (const [index, { value: segment }] of this.segments.entries()) {
      segment.saved ??= await this.parts.save(this.rangeOf(index), this);
      if (!segment.saved) return false;
    }
    return true;
  }

  fork(): BlockSequence {
    const fork = new BlockSequence(this.parts);
    fork.tokens = [...this.tokens];
    fork.segments = this.segments.map((segment) => segment.share());
    fork.dropUnsaved();
    return fork;
  }

  *evictions(): Generator<void> {
    // A sequence that is off the device may depend on a shared segment's copy.
    for (const segment of this.segments) if (segment.isSoleHolder) dropHostCopy(segment.value);
    yield;
  }

  forget(): void {
    this.cut(0);
  }

  protected rewindPointUpTo(limit: number): number {
    return limit;
  }

  protected takeBack(length: number): Promise<void> {
    return this.rewind(length);
  }

  protected dropUnsaved(): void {
    for (const { value } of this.segments) value.onDevice.delete(this);
    const firstUnsaved = this.segments.findIndex(({ value }) => !value.saved);
    if (firstUnsaved >= 0) this.cut(firstUnsaved * this.parts.allocator.blockTokens);
  }

  /** The first segment that the request may write to. */
  private firstWrittenBlock(request: SequenceRequest, length: number): number {
    return Math.floor(Math.min(length, request.settledLength) / this.parts.allocator.blockTokens);
  }

  /**
   * Copy on write, for the segments from `first` on. Cells that llama.cpp still shares then count twice, which is safe.
   */
  private unshareFrom(first: number): void {
    for (const [index, segment] of this.segments.entries()) {
      if (index < first || segment.isSoleHolder) continue;
      this.segments[index] = this.newSegment(segment.value.saved?.share());
      this.drop(segment);
    }
  }

  /** Takes each segment from a sequence that has it on the device, or else from the host. */
  private async load(): Promise<void> {
    const { engine, allocator } = this.parts;
    this.slot = allocator.takeSlot();
    for (const [index, { value: segment }] of this.segments.entries()) {
      const [sharer] = segment.onDevice;
      const range = this.rangeOf(index);
      this.blocks.push(sharer?.blocks[index]?.share() ?? allocator.takeBlock());
      if (sharer) await engine.share(sharer.id, this.id, range.from, range.to);
      else if (segment.saved) await engine.restoreState(range, segment.saved.value.id);
      else throw new Error("a segment is neither on the device nor on the host");
      segment.onDevice.add(this);
    }
  }

  private cut(length: number): void {
    this.tokens.length = length;
    for (const segment of this.segments.splice(this.parts.allocator.blocksFor(length))) this.drop(segment);
  }

  private drop(segment: Shared<Segment>): void {
    segment.value.onDevice.delete(this);
    segment[Symbol.dispose]();
  }

  private newSegment(saved?: SavedState): Shared<Segment> {
    return Shared.own<Segment>({ saved, onDevice: new Set(this.isOnDevice ? [this] : []) }, dropHostCopy);
  }

  private rangeOf(index: number): StatePart & { kind: "range" } {
    const from = index * this.parts.allocator.blockTokens;
    return {
      kind: "range",
      sequence: this.id,
      from,
      to: from + this.parts.allocator.blockTokens,
      scratch: this.parts.scratch,
    };
  }
}

function dropHostCopy(segment: Segment): void {
  segment.saved?.[Symbol.dispose]();
  segment.saved = undefined;
}
