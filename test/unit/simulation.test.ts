import assert from "node:assert/strict";
import { expect, test } from "vitest";
import { seeded } from "../../scripts/lib/random";
import { isFromProgram } from "../../service/scheduling/job";
import { recomputes } from "../../service/scheduling/speculation/limits";
import { assertInvariants, createWorld, nextToken } from "../support/world";

const KINDS = ["dense", "sliding-window", "hybrid", "recurrent"];
const SEEDS = 10;
const STEPS = 2500; // 100,000 in all

/** The sequences that lost work when a key took their place. */
const droppedForKey = new WeakSet();

/** Guesses whatever it costs, and is wrong at a random place. It checks how far back a wrong guess takes the state. */
function recklessSpeculator(kind, random, drafts) {
  const positionsMin = new WeakMap();
  return {
    wouldGuess: () => random.chance(0.2),
    notePlainStep() {},
    async begin({ generation, position, job, state }) {
      if (isFromProgram(job.priority) && droppedForKey.delete(state)) positionsMin.delete(generation);
      assert(position >= (positionsMin.get(generation) ?? 0), "a wrong guess lost more than its own step");
      const tokens = [...generation.tokens];
      const { length } = tokens;
      const count = Math.min(random.int(0, 5), generation.draftHints()?.tokensMax ?? 0);
      while (tokens.length < length + count) tokens.push(nextToken(tokens) + Number(random.chance(0.3)));
      return {
        draft: tokens.slice(length),
        conclude(picks) {
          if (count === 0 || picks.length === 0) return;
          drafts[picks.length > count ? "right" : "wrong"]++;
          positionsMin.set(generation, recomputes(kind) ? position : length + picks.length - 1);
        },
      };
    },
  };
}

/** Small pools, so that sharing, spilling, suspending and forgetting all happen often. */
function randomWorld(kind, random, drafts) {
  return createWorld({
    kind,
    blocks: random.pick([12, 20, 40]),
    slots: random.pick([1, 2, 4]),
    hostBytes: random.pick([0, 700, 2500, 8000, 1e6]),
    spillsEarly: random.chance(0.25),
    guessesPerJob: recomputes(kind) ? 0 : random.pick([0, 2]),
    createSpeculator: () => recklessSpeculator(kind, random, drafts),
    checkpoints: { stepTokens: 16, countMax: random.pick([0, 1, 3, 32]) },
    jobsMax: 8,
    msPerToken: random.pick([1, 1, 30]),
    msPerStep: random.pick([1, 10]),
  });
}

async function simulate(kind, seed) {
  const random = seeded(seed);
  const drafts = { right: 0, wrong: 0 };
  const world = randomWorld(kind, random, drafts);
  const suspend = world.cache.suspend.bind(world.cache);
  world.cache.suspend = async (entry, options) => {
    const { length } = entry.sequence.tokens;
    const isSuspended = await suspend(entry, options);
    if (entry.sequence.tokens.length < length) droppedForKey.add(entry.sequence);
    return isSuspended;
  };
  const tokens = (count) => Array.from({ length: count }, () => random.int(0, 50));
  const prompts = Array.from({ length: 7 }, () => tokens(random.int(1, 80)));
  const pending = new Map();
  const outcomes = { served: 0, cancelled: 0, refused: 0 };
  let steps = 0;
  let failure;

  function ask() {
    const owner = random.int(0, prompts.length - 1);
    const source = prompts[random.chance(0.2) ? random.int(0, prompts.length - 1) : owner];
    const kept = random.chance(0.25) ? random.int(1, source.length) : Math.max(1, source.length - random.int(0, 2));
    const prompt = [...source.slice(0, kept), ...tokens(random.pick([0, 1, 1, 2, 30]))].slice(0, 100);
    prompts[owner] = prompt;

    const cancel = new AbortController();
    const priority = random.pick(["completion", "completion", "infill", "chat", "served", "served", "prefetch"]);
    const lengths = { count: random.int(1, 10), unused: random.pick([0, 0, 5]) };
    const answer = world.ask(String(owner), prompt, { ...lengths, priority, signal: cancel.signal }).then(
      () => outcomes[cancel.signal.aborted ? "cancelled" : "served"]++,
      (error) => (["busy", "request-too-large"].includes(error.code) ? outcomes.refused++ : (failure ??= error)),
    );
    pending.set(
      cancel,
      answer.finally(() => pending.delete(cancel)),
    );
  }

  world.onStep = () => {
    steps++;
    world.engine.steps.length = 0;
    assertInvariants(world);
    if (steps < STEPS && random.chance(0.14)) ask();
    if (pending.size > 0 && random.chance(0.03)) random.pick([...pending.keys()]).abort();
  };
  while (steps < STEPS && !failure) {
    ask();
    while (pending.size > 0) await Promise.all(pending.values());
    if (!failure && random.chance(0.15)) {
      await world.cache.spillAll();
      expect(world.cache.allocator.freeBlocks).toBe(world.options.blocks);
      await world.engine.vacate();
      await world.engine.occupy();
    }
  }
  if (failure) throw new Error(`seed ${seed}, step ${steps}: ${failure.message}`, { cause: failure });
  assertInvariants(world);
  expect(world.scheduler.jobs).toEqual([]);
  expect(Math.min(outcomes.served, outcomes.cancelled, drafts.right, drafts.wrong)).toBeGreaterThan(0);
}

test.each(KINDS)("a seeded simulation keeps the invariants on a %s model", { timeout: 120_000 }, async (kind) => {
  for (let seed = 1; seed <= Number(process.env.PILOTLIGHT_SEEDS ?? SEEDS); seed++) await simulate(kind, seed);
});
