import type { Engine, StateKind, Token } from "../engine/engine";
import type { Counters } from "../protocol/messages";
import { Allocator } from "./allocator";
import { BlockSequence } from "./block-sequence";
import { CheckpointedSequence } from "./checkpointed-sequence";
import { type CheckpointPolicy, Checkpoints } from "./checkpoints";
import { HostMemory } from "./host-memory";
import { type CacheEntry, PrefixIndex } from "./prefix-index";
import type { SequenceRequest, Sequence, SequenceParts } from "./sequence";

/** Bounds the index when states are so small that the host budget would not. */
const SEQUENCES_MAX = 1024;
/** Forking another sequence costs a copy of its state, which is worth it only to save this many tokens. */
const FORK_GAIN_TOKENS_MIN = 32;

export interface CacheOptions {
  engine: Engine;
  kind: StateKind;
  counters: Counters;
  blockTokens: number;
  blocks: number;
  /**
   * How many sequences can be on the device. Unless its state is a sliding window, the engine has one more, as scratch.
   */
  slots: number;
  /**
   * Move idle sequences to the host as soon as another runs, even if there is room. This is for back ends whose
   * attention spans every cell up to the highest in use, so that idle sequences slow the busy ones. The answer changes
   * when the engine moves to another back end.
   */
  spillsEarly: () => boolean;
  /** The budget for saved state. It changes as other models take their share. */
  hostBytes: () => number;
  spareBuffers: number;
  checkpoints: CheckpointPolicy;
}

/** Decides which state is on the device, which on the host, and which is forgotten. Calls must not overlap. */
export class SequenceCache {
  readonly allocator: Allocator;
  readonly host: HostMemory;
  private readonly index = new PrefixIndex();
  private readonly parts: SequenceParts;

  constructor(private readonly options: CacheOptions) {
    const { engine, counters } = options;
    this.allocator = new Allocator(options.blockTokens, options.blocks, options.slots);
    this.host = new HostMemory({ engine, counters, budgetBytes: options.hostBytes });
    this.parts = {
      engine,
      allocator: this.allocator,
      scratch: options.slots,
      save: (part, saver) => this.host.save(part, this.evictions(saver)),
    };
  }

  /** The longest sequence that fits on an otherwise empty device. */
  get capacityTokens(): number {
    return this.allocator.totalBlocks * this.allocator.blockTokens;
  }

  /**
   * Where `claim` would resume `tokens`, once the requests that are running have ended. It changes nothing, so it may
   * overlap other calls.
   */
  cachedLength(owner: string, tokens: readonly Token[]): number {
    const own = this.index.get(owner)?.sequence.resumePosition(tokens) ?? 0;
    if (own + FORK_GAIN_TOKENS_MIN >= tokens.length) return own;
    const best = Math.max(0, ...this.index.leastRecentFirst().map(({ sequence }) => sequence.resumePosition(tokens)));
    return best >= own + FORK_GAIN_TOKENS_MIN ? best : own;
  }

  /**
   * Reserves the owner's sequence for `request`. If another sequence has much more of the prompt, it becomes a fork of
   * that one. Undefined while an earlier request of the owner's is using it.
   */
  async claim(owner: string, request: SequenceRequest): Promise<CacheEntry | undefined> {
    const entry = this.index.get(owner) ?? { owner, sequence: this.createSequence(), use: "idle" };
    if (entry.use !== "idle") return undefined;
    entry.use = "claimed";
    entry.isAbandoned = false;
    this.index.touch(entry);

    const worthForking = entry.sequence.resumePosition(request.tokens) + FORK_GAIN_TOKENS_MIN;
    const best = worthForking < request.tokens.length ? this.index.bestFor(request.tokens) : undefined;
    if (best && best.position >= worthForking && (await best.entry.sequence.saveToHost())) {
      const previous = entry.sequence;
      entry.sequence = best.entry.sequence.fork();
      await previous.leaveDevice();
      previous.forget();
    }

    const surplus = this.index.size > SEQUENCES_MAX ? this.index.leastRecentFirst().find(isIdleOnHost) : undefined;
    if (surplus) this.forget(surplus);
    return entry;
  }

  /** Puts a claimed sequence in the batch, spilling idle ones to make room. False if running ones leave too little. */
  async admit(entry: CacheEntry, request: SequenceRequest): Promise<boolean> {
    const { sequence } = entry;
    const fits = (): boolean =>
      (sequence.isOnDevice || this.allocator.freeSlots > 0) &&
      sequence.blocksToAdmit(request) <= this.allocator.freeBlocks;

    if (this.options.spillsEarly() || !fits()) {
      for (const other of this.index.leastRecentFirst()) {
        if (other === entry || other.use === "running" || !other.sequence.isOnDevice) continue;
        if (fits() && !this.options.spillsEarly()) break;
        if (other.isAbandoned) {
          await this.discard(other);
          continue;
        }
        // State that the host has no room for is given up only if the device is short of room too.
        const isSaved = await other.sequence.saveToHost();
        if (isSaved || !fits()) await other.sequence.leaveDevice();
      }
    }
    if (!fits()) return false;
    await sequence.admit(request);
    entry.use = "running";
    return true;
  }

  /** Takes a running sequence out of the batch and off the device, unless that would lose work that it may not. */
  async suspend(entry: CacheEntry, { mayLoseWork = false } = {}): Promise<boolean> {
    if (!(await entry.sequence.saveToHost()) && !mayLoseWork) return false;
    await entry.sequence.leaveDevice();
    entry.use = "claimed";
    return true;
  }

  /**
   * Ends a request's use of a sequence. The state stays cached, for the owner's next request or any with its prefix.
   */
  release(entry: CacheEntry): void {
    entry.sequence.releaseSpareBlocks();
    entry.use = "idle";
    this.index.touch(entry);
  }

  /**
   * Forgets the sequences whose owner is `owner`, or starts with it and a space. One on the device stays until its room
   * is needed.
   */
  abandon(owner: string): void {
    for (const entry of this.index.leastRecentFirst()) {
      if (entry.use !== "idle" || !`${entry.owner} `.startsWith(`${owner} `)) continue;
      if (isIdleOnHost(entry)) this.forget(entry);
      else entry.isAbandoned = true;
    }
  }

  /** Empties the device, for sleep. Nothing may be running. */
  async spillAll(): Promise<void> {
    for (const entry of this.index.leastRecentFirst()) {
      if (entry.isAbandoned) await this.discard(entry);
      if (!entry.sequence.isOnDevice) continue;
      await entry.sequence.saveToHost();
      await entry.sequence.leaveDevice();
    }
    await this.host.trim(this.options.spareBuffers);
  }

  /**
   * What to give up when the host is full, least valuable first: other sequences by age, then the saver's own
   * checkpoints.
   */
  private *evictions(saver: Sequence): Generator<void> {
    for (const entry of this.index.leastRecentFirst()) {
      if (entry.sequence === saver) continue;
      if (entry.sequence.isOnDevice) yield* entry.sequence.evictions();
      if (!isIdleOnHost(entry)) continue;
      this.forget(entry);
      yield;
    }
    if (saver instanceof CheckpointedSequence) yield* saver.evictions();
  }

  private async discard(entry: CacheEntry): Promise<void> {
    await entry.sequence.leaveDevice();
    this.forget(entry);
  }

  private forget(entry: CacheEntry): void {
    entry.sequence.forget();
    this.index.remove(entry);
  }

  private createSequence(): Sequence {
    const { kind, checkpoints } = this.options;
    if (kind === "dense") return new BlockSequence(this.parts);
    return new CheckpointedSequence(this.parts, new Checkpoints(checkpoints), kind);
  }
}

function isIdleOnHost({ use, sequence }: CacheEntry): boolean {
  return use === "idle" && !sequence.isOnDevice;
}
