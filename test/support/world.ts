// The real scheduler, allocator and index over a fake engine whose steps take simulated time.
import assert from "node:assert/strict";
import { FixedGeneration } from "../../scripts/lib/fixed-generation";
import { SequenceCache } from "../../service/cache/sequence-cache";
import { RightOfWay } from "../../service/scheduling/right-of-way";
import { Scheduler } from "../../service/scheduling/scheduler";
import { zeroCounters } from "../../service/app/status";
import { FakeEngine, never } from "./fake-engine";
import { hashOf } from "./fake-model";
import { ManualClock } from "./manual-clock";

export const nextToken = (context) => hashOf(context) % 3;

/** Guesses zeros, and so is right a third of the time. As with a filter, it may end sooner than it has told the engine. */
class GuessingGeneration extends FixedGeneration {
  constructor(prompt, count, unused) {
    super(prompt, count + unused);
    this.wanted = count;
  }

  get finished() {
    return this.generated >= this.wanted;
  }

  propose(guessesMax) {
    const guesses = Array(Math.min(guessesMax, this.lengthMax - this.tokens.length)).fill(0);
    return { ...super.propose(), guesses, required: Array(guesses.length + 1).fill("") };
  }

  accept(choice) {
    assert(!this.finished, "a pick came after the end");
    super.accept(choice);
  }
}

export function createWorld({
  kind = "dense",
  totalTokens = 32,
  guessesPerJob = 0,
  picks = 6,
  jobsMax = 16,
  msPerToken = 2,
  msPerStep = 10,
  createSpeculator,
  clock = new ManualClock(),
  rightOfWay = new RightOfWay(clock),
  ...overrides
} = {}) {
  const options = {
    blockTokens: 8,
    blocks: 32,
    slots: 4,
    spillsEarly: false,
    hostBytes: 1e6,
    spareBuffers: 2,
    checkpoints: { stepTokens: 16, countMax: 32 },
    ...overrides,
  };
  const engine = new FakeEngine(undefined, {
    kind,
    cellsMax: options.blocks * options.blockTokens,
    hostBytesMax: options.hostBytes,
  });
  const counters = zeroCounters();
  const cache = new SequenceCache({
    ...options,
    hostBytes: () => options.hostBytes,
    spillsEarly: () => options.spillsEarly,
    engine,
    kind,
    counters,
  });
  const budget = { totalTokens, picks, guessesPerJob };
  const scheduler = new Scheduler({
    engine,
    cache,
    clock,
    counters,
    budget: () => budget,
    placement: () => world.placement,
    jobsMax,
    rightOfWay,
    speculator: createSpeculator?.(clock),
  });
  const world = { engine, cache, scheduler, clock, counters, options, rightOfWay, onStep: () => {} };

  Object.assign(engine, { clock, vocabulary: { piece: () => "x", isMarker: () => false } });
  engine.pick = (context) => ({ token: nextToken(context) });
  engine.beforeStep = async (feeds) => {
    const tokens = feeds.reduce((sum, feed) => sum + feed.tokens.length, 0);
    assert(
      tokens <= budget.totalTokens && feeds.flatMap((feed) => feed.required).length <= budget.picks,
      "over budget",
    );
    clock.now += msPerStep + msPerToken * tokens;
    await world.onStep(feeds);
  };

  /** Resolves to the usage, having checked every generated token against a cold computation. */
  world.ask = async (owner, prompt, { count = 2, unused = 0, priority = "completion", signal = never } = {}) => {
    const generation = new GuessingGeneration(prompt, count, unused);
    const usage = await scheduler.run({ generation, owner, priority, signal });
    assert(generation.finished || signal.aborted, "answered early");
    for (let at = prompt.length; at < generation.tokens.length; at++) {
      assert.equal(generation.tokens[at], nextToken(generation.tokens.slice(0, at)), "computed on the wrong context");
    }
    return usage;
  };
  return world;
}

/** The invariants of docs/architecture.md that the fake engine does not itself enforce. */
export function assertInvariants({ cache, engine, options }) {
  const entries = cache.index.leastRecentFirst();
  const onDevice = entries.map((entry) => entry.sequence).filter((sequence) => sequence.isOnDevice);
  const { allocator, host } = cache;

  const blocks = new Set(onDevice.flatMap((sequence) => sequence.blocks.map((block) => block.cell)));
  assert.equal(blocks.size + allocator.freeBlocks, allocator.totalBlocks, "a block is neither free nor held");
  assert.equal(
    new Set(onDevice.map((sequence) => sequence.id)).size + allocator.freeSlots,
    options.slots,
    "a slot leaked",
  );
  assert(engine.cellsUsed <= blocks.size * options.blockTokens, "cells are in use beyond their blocks");

  const held = new Set();
  for (const { sequence, use } of entries) {
    assert(use !== "running" || sequence.isOnDevice, "a running sequence is off the device");
    if (sequence.isOnDevice) {
      const tokens = sequence.tokens.concat(engine.unreported.get(sequence.id) ?? []);
      assert.equal(engine.contextOf(sequence.id).join(), tokens.join(), "tokens differ from state");
    }
    const copies =
      sequence.segments?.map((segment) => segment.value.saved) ?? (sequence.tokens.length > 0 ? [sequence.saved] : []);
    assert(sequence.isOnDevice || copies.every(Boolean), "state is neither on the device nor on the host");

    const checkpoints = sequence.checkpoints?.list ?? [];
    assert(checkpoints.length <= options.checkpoints.countMax, "too many checkpoints");
    for (const { position, state } of checkpoints) {
      const { seen } = engine.buffers.get(state.value.id).content;
      assert.equal(seen.join(), sequence.tokens.slice(0, position).join(), "a checkpoint is stale");
    }
    for (const state of [...copies, ...checkpoints.map(({ state }) => state)]) if (state) held.add(state.value.id);
  }
  const ids = (list) => [...list].sort((a, b) => a - b).join();
  assert.equal(
    ids([...held, ...host.spare.map(({ id }) => id)]),
    ids(engine.buffers.keys()),
    "a buffer is not exactly one of held and spare",
  );
  assert.equal(host.bytes, engine.hostBytes);
}
