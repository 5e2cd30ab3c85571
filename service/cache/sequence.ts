import type { Engine, StatePart, Token } from "../engine/engine";
import type { Allocator, Block, Slot } from "./allocator";
import type { SavedState } from "./host-memory";
import { disposeAll } from "./shared";
import { sharedPrefixLength } from "./tokens";

/** What a request will do with a sequence. */
export interface SequenceRequest {
  /** The prompt, then every accepted token. */
  readonly tokens: readonly Token[];
  /** These first tokens never change while the request runs. Less than the prompt's length. */
  readonly settledLength: number;
  /** The most tokens that it will ever have computed, guesses included. */
  readonly lengthMax: number;
  /** Ascending positions where the next prompt is likely to part from this one. */
  readonly branchPoints: readonly number[];
}

export interface SequenceParts {
  engine: Engine;
  allocator: Allocator;
  /** Copies a part of `sequence` to the host, if the budget allows. */
  save: (part: StatePart, sequence: Sequence) => Promise<SavedState | undefined>;
}

/** Tokens, and the state computed for them. Off the device, all of that state is on the host. */
export abstract class Sequence {
  tokens: Token[] = [];
  protected slot?: Slot;
  protected blocks: Block[] = [];

  constructor(protected readonly parts: SequenceParts) {}

  get isOnDevice(): boolean {
    return this.slot !== undefined;
  }

  get id(): number {
    if (!this.slot) throw new Error("the sequence is not on the device");
    return this.slot.value;
  }

  /** Where computing `tokens` can resume. The last is always left, because saved state holds no logits. */
  resumePosition(tokens: readonly Token[], knownShared: number = 0): number {
    return this.reachable(Math.min(sharedPrefixLength(this.tokens, tokens, knownShared), tokens.length - 1));
  }

  /** Records a step. */
  append(tokens: readonly Token[]): void {
    this.tokens.push(...tokens);
  }

  /** Gives back the blocks that were reserved and not filled. */
  releaseSpareBlocks(): void {
    disposeAll(this.blocks.splice(this.parts.allocator.blocksFor(this.tokens.length)));
  }

  /** What was not saved first is forgotten. */
  async leaveDevice(): Promise<void> {
    if (!this.slot) return;
    await this.parts.engine.truncate(this.slot.value, 0);
    disposeAll([this.slot, ...this.blocks.splice(0)]);
    this.slot = undefined;
    this.keepOnlySaved();
  }

  protected reserveBlocks(count: number): void {
    while (this.blocks.length < count) this.blocks.push(this.parts.allocator.takeBlock());
  }

  /** The greatest length up to `limit` that this state can go back to. */
  protected abstract reachable(limit: number): number;
  protected abstract keepOnlySaved(): void;

  /** How many free blocks `enter` would take. */
  abstract blocksToEnter(request: SequenceRequest): number;
  /** Comes to the device, goes back to where `intent` can resume, and reserves all the blocks that it may need. */
  abstract enter(request: SequenceRequest): Promise<void>;
  /** Goes back, on the device, to a length from `resumePosition`. */
  abstract rewind(length: number): Promise<void>;

  /** The length at which a step must end, so that `takeCheckpoint` can follow. */
  abstract checkpointDue(branchPoints: readonly number[]): number;
  abstract takeCheckpoint(branchPoints: readonly number[]): Promise<void>;

  /** Resolves to whether all of its state is now on the host. */
  abstract saveToHost(): Promise<boolean>;
  /** A sequence on the host with the state that this one has saved. */
  abstract fork(): Sequence;
  /** Each turn retires some host state that it can go on without. */
  abstract sacrifices(): Generator<void>;
  /** Retires everything. It must be off the device. */
  abstract forget(): void;
}
