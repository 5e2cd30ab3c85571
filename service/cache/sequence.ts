import type { Engine, StatePart, Token } from "../engine/engine";
import type { Allocator, Block, Slot } from "./allocator";
import type { SavedState } from "./host-memory";
import { disposeAll } from "./shared";
import { sharedPrefixLength } from "./tokens";

/** What a request will do with a sequence. */
export interface SequenceRequest {
  /** The prompt, then every token that has been generated and accepted. */
  readonly tokens: readonly Token[];
  /** How many tokens at the start never change while the request runs. It is less than the prompt's length. */
  readonly settledLength: number;
  /** The greatest length that its sequence can reach, speculative tokens included. */
  readonly lengthMax: number;
  /** Ascending positions where the next prompt is likely to differ from this one. Checkpoints are taken there. */
  readonly branchPoints: readonly number[];
}

export interface SequenceParts {
  engine: Engine;
  allocator: Allocator;
  /**
   * A sequence of the engine's that is in no slot. Ranges of dense state pass through it, and recurrent state waits in
   * it.
   */
  scratch: number;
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

  /**
   * How many of `tokens` need not be computed again. The last one always must be, because saved state holds no logits.
   * The first `knownShared` are taken to match without being compared.
   */
  resumePosition(tokens: readonly Token[], knownShared: number = 0): number {
    return this.rewindPointUpTo(Math.min(sharedPrefixLength(this.tokens, tokens, knownShared), tokens.length - 1));
  }

  /** Records that the engine has computed these tokens. */
  append(tokens: readonly Token[]): void {
    this.tokens.push(...tokens);
  }

  /** Call just before a step that checks guesses. With recurrent state, only one sequence in a step may guess. */
  beforeGuessing(): Promise<void> {
    return Promise.resolve();
  }

  /**
   * Takes back the guesses that are not in `tokens`, and with recurrent state the rest of their step too, which began
   * at `stepStart`. No other step may have run since, and no state may have been saved.
   */
  async afterGuessing(tokens: readonly Token[], stepStart: number): Promise<void> {
    const length = Math.min(sharedPrefixLength(this.tokens, tokens, stepStart), tokens.length - 1);
    if (length < this.tokens.length) await this.takeBack(Math.max(length, stepStart), stepStart);
  }

  /** Gives back the blocks that were reserved and not filled. */
  releaseSpareBlocks(): void {
    disposeAll(this.blocks.splice(this.parts.allocator.blocksFor(this.tokens.length)));
  }

  /** Frees its slot and blocks. Any state that has not been saved to the host is lost. */
  async leaveDevice(): Promise<void> {
    if (!this.slot) return;
    await this.parts.engine.truncate(this.slot.value, 0);
    disposeAll([this.slot, ...this.blocks.splice(0)]);
    this.slot = undefined;
    this.dropUnsaved();
  }

  protected reserveBlocks(count: number): void {
    while (this.blocks.length < count) this.blocks.push(this.parts.allocator.takeBlock());
  }

  /** The greatest length up to `limit` that this state can go back to. */
  protected abstract rewindPointUpTo(limit: number): number;
  /** Goes back to `length`, or if it cannot, to the start of the last step. */
  protected abstract takeBack(length: number, stepStart: number): Promise<void>;
  /** Cuts the sequence back to the part whose state is on the host. */
  protected abstract dropUnsaved(): void;

  /** How many free blocks `admit` would take. */
  abstract blocksToAdmit(request: SequenceRequest): number;
  /** Moves to the device, rewinds to where `request` can resume, and reserves every block that it may need. */
  abstract admit(request: SequenceRequest): Promise<void>;
  /** Cuts the state on the device back to `length`, which must have come from `resumePosition`. */
  abstract rewind(length: number): Promise<void>;

  /** The length at which a step must end, so that `takeCheckpoint` can follow. */
  abstract checkpointDue(branchPoints: readonly number[]): number;
  abstract takeCheckpoint(branchPoints: readonly number[]): Promise<void>;

  /** Resolves to whether all of its state is now on the host. */
  abstract saveToHost(): Promise<boolean>;
  /** A sequence on the host with the state that this one has saved. */
  abstract fork(): Sequence;
  /** Each iteration frees some host state that the sequence can do without while it is on the device. */
  abstract evictions(): Generator<void>;
  /** Frees all its host state. It must be off the device. */
  abstract forget(): void;
}
