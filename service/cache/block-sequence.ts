import type { StatePart, Token } from "../engine/engine";
import type { SavedState } from "./host-memory";
import { type SequenceRequest, Sequence, type SequenceParts } from "./sequence";
import { disposeAll, Shared } from "./shared";

/** One block's worth of KV, wherever it is. Sequences with a common prefix hold the same segments. */
interface Segment {
  saved?: SavedState;
  /** These share one block, and the same cells. */
  onDevice: Set<BlockSequence>;
}

/** A dense model's sequence. It can be cut anywhere, so it is shared and spilled a block at a time. */
export class BlockSequence extends Sequence {
  private segments: Shared<Segment>[] = [];

  constructor(
    parts: SequenceParts,
    private readonly scratch: number,
  ) {
    super(parts);
  }

  blocksToEnter(request: SequenceRequest): number {
    const length = this.resumePosition(request.tokens);
    const firstWritten = this.firstWritten(request, length);
    const wanted = this.parts.allocator.blocksFor(request.lengthMax);
    if (!this.isOnDevice)
      return wanted - this.segments.slice(0, firstWritten).filter(({ value }) => value.onDevice.size > 0).length;
    return wanted - firstWritten - this.blocks.slice(firstWritten).filter((block) => block.isSoleHolder).length;
  }

  async enter(request: SequenceRequest): Promise<void> {
    const { engine, allocator } = this.parts;
    const length = this.resumePosition(request.tokens);
    const firstWritten = this.firstWritten(request, length);
    const mayHoldMore = length < this.tokens.length || !this.isOnDevice;

    this.cut(length);
    this.unshareFrom(firstWritten);
    if (this.isOnDevice) disposeAll(this.blocks.splice(firstWritten));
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
    const unfinished = this.segments[Math.floor(this.tokens.length / allocator.blockTokens)]?.value;
    if (unfinished) dropCopy(unfinished);
    super.append(tokens);
    while (this.segments.length < allocator.blocksFor(this.tokens.length)) this.segments.push(this.newSegment());
  }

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
    const fork = new BlockSequence(this.parts, this.scratch);
    fork.tokens = [...this.tokens];
    fork.segments = this.segments.map((segment) => segment.share());
    fork.keepOnlySaved();
    return fork;
  }

  *sacrifices(): Generator<void> {
    // A sequence that is off the device may depend on a shared segment's copy.
    for (const segment of this.segments) if (segment.isSoleHolder) dropCopy(segment.value);
    yield;
  }

  forget(): void {
    this.cut(0);
  }

  protected reachable(limit: number): number {
    return limit;
  }

  protected keepOnlySaved(): void {
    for (const { value } of this.segments) value.onDevice.delete(this);
    const firstUnsaved = this.segments.findIndex(({ value }) => !value.saved);
    if (firstUnsaved >= 0) this.cut(firstUnsaved * this.parts.allocator.blockTokens);
  }

  /** The first segment that the request may write to. */
  private firstWritten(request: SequenceRequest, length: number): number {
    return Math.floor(Math.min(length, request.settledLength) / this.parts.allocator.blockTokens);
  }

  /** Copy on write. Cells that are in fact still shared count twice, which errs on the safe side. */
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
      const [twin] = segment.onDevice;
      const range = this.rangeOf(index);
      this.blocks.push(twin?.blocks[index]?.share() ?? allocator.takeBlock());
      if (twin) await engine.share(twin.id, this.id, range.from, range.to);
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
    return Shared.own<Segment>({ saved, onDevice: new Set(this.isOnDevice ? [this] : []) }, dropCopy);
  }

  private rangeOf(index: number): StatePart & { kind: "range" } {
    const from = index * this.parts.allocator.blockTokens;
    return {
      kind: "range",
      sequence: this.id,
      from,
      to: from + this.parts.allocator.blockTokens,
      scratch: this.scratch,
    };
  }
}

function dropCopy(segment: Segment): void {
  segment.saved?.[Symbol.dispose]();
  segment.saved = undefined;
}
