import { readFileSync } from "node:fs";
import { expect, test, vi } from "vitest";
import { rewritesOf } from "../../scripts/lib/rewrites";
import { ScriptedCard } from "../../scripts/lib/scripted-card";
import { Copier } from "../../service/scheduling/speculation/copier";
import { bestDraftLength } from "../../service/scheduling/speculation/draft-length";
import { FixedGeneration } from "../../scripts/lib/fixed-generation";
import { guessingOn, recomputes } from "../../service/scheduling/speculation/limits";
import { RepeatAccuracy } from "../../service/scheduling/speculation/repeat-accuracy";
import { findRepeats } from "../../service/scheduling/speculation/repeats";
import { Speculator } from "../../service/scheduling/speculation/speculator";
import { StepCosts } from "../../service/scheduling/speculation/step-costs";
import { never } from "../support/fake-engine";
import { hashOf } from "../support/fake-model";
import { assertInvariants, createWorld } from "../support/world";

const draftOf = (tokens, earlierOutputs, count, copied = []) =>
  findRepeats(tokens, { earlierOutputs, copied }, count).map(({ token }) => token);

test("a draft is what followed the longest, latest match", () => {
  expect(draftOf([1, 2, 3, 9, 2, 4, 1, 2], [], 2)).toEqual([3, 9]);
  expect(draftOf([2, 3, 2, 4, 7, 2], [], 1)).toEqual([4]);
  expect(draftOf([8, 1, 2], [[1, 2, 5, 6]], 4)).toEqual([5, 6]);
  expect(draftOf([7, 1, 2, 1], [], 5)).toEqual([2, 1, 2, 1, 2]);
  expect(draftOf([1, 2, 3], [], 4)).toEqual([]);
});

test("a guess is contested where two earlier places part", () => {
  expect(
    findRepeats([1, 2, 3, 4, 50, 6, 1, 2, 3, 4, 51, 6, 9, 1, 2, 3], { earlierOutputs: [], copied: [] }, 3),
  ).toMatchObject([
    { token: 4, matchLength: 3, isContested: false },
    { token: 51, matchLength: 4, isContested: true },
    { token: 6, matchLength: 5, isContested: false },
  ]);
});

test("a copy is taken up again beyond a change, though the same tokens occur later and match further", () => {
  const tokens = [10, 11, 12, 1, 2, 13, 14, ...Array(70).fill(0), 7, 1, 2, 50, 10, 11, 7, 1, 2];
  expect(draftOf(tokens, [], 2)).toEqual([50, 10]);
  expect(draftOf(tokens, [], 2, [{ text: tokens, next: 2 }])).toEqual([13, 14]);
});

function costsOf(table) {
  const costs = new StepCosts();
  const readings = Object.entries(table);
  for (const [tokens, ms] of [...readings, ...readings]) costs.note(Number(tokens), ms);
  return costs;
}

test("the length of a draft follows what steps cost, and what a wrong guess does", () => {
  const lengthOn = (costs, chance, terms) =>
    bestDraftLength(Array(64).fill(chance), { costs, known: 1, setUp: 0, credit: 32, recomputes: false, ...terms });
  const [card, cpu] = [costsOf({ 1: 10, 4: 11, 65: 13 }), costsOf({ 1: 10, 4: 25, 16: 80, 64: 300 })];
  expect(lengthOn(card, 0.99)).toBe(64);
  // A key would wait too long for a step of 32.
  expect(lengthOn(cpu, 0.9999)).toBe(15);
  expect(lengthOn(cpu, 0.85)).toBe(3);
  expect([lengthOn(cpu, 0.85, { credit: 0 }), lengthOn(cpu, 0.99, { credit: 0 })]).toEqual([0, 7]);
  expect(lengthOn(cpu, 0.85, { recomputes: true })).toBeLessThan(3);
  expect(lengthOn(card, 0.4)).toBeGreaterThan(0);
  expect(lengthOn(card, 0.4, { setUp: 0.5 })).toBe(0);
  card.noteTakeBack(10);
  expect(lengthOn(card, 0.4)).toBe(0);
});

test("a stall does not rule a size out, and a size that lost is tried again in the end", () => {
  const costs = new StepCosts();
  costs.note(1, 10);
  costs.note(4, 500);
  expect(costs.of(4)).toBeLessThan(4);
  costs.note(4, 25);
  expect(costs.of(4)).toBe(2.5);
  for (let step = 0; step < 1100; step++) costs.note(1, 10);
  expect(costs.of(4)).toBe(new StepCosts().of(4));
});

test("a step that costs more than its tokens would inside a run is charged in full", () => {
  expect(costsOf({ 1: 10, 2: 24 }).measuredOf(2)).toBeCloseTo(2.4);
});

const copying = (context) => (context.length % 40 === 0 ? 99 : context.length % 13);
const erratic = (context) => hashOf(context) % 50;

const KINDS = ["dense", "sliding-window", "hybrid", "recurrent"];

/** Simulated time with guessing over time without. The text must be the same. */
async function timeRatio(kind, model, msPerToken) {
  const runs = [];
  for (const speculates of [true, false]) {
    const createSpeculator = (clock) =>
      speculates ? new Speculator({ clock, guessesMax: () => 64, recomputes: recomputes(kind) }) : undefined;
    const checkpoints = { stepTokens: 256, countMax: 32 };
    const world = createWorld({
      kind,
      blocks: 64,
      totalTokens: 128,
      picks: 65,
      checkpoints,
      msPerToken,
      createSpeculator,
    });
    world.engine.pick = (context) => ({ token: model(context) });
    const generation = new FixedGeneration([1, 2, 3], 400);
    await world.scheduler.run({ generation, owner: "a", priority: "completion", signal: never });
    assertInvariants(world);
    runs.push({ tokens: generation.tokens, ms: world.clock.now });
  }
  expect(runs[0].tokens).toEqual(runs[1].tokens);
  return runs[0].ms / runs[1].ms;
}

test.each(KINDS)("on a %s model, guessing wins on text that repeats", async (kind) => {
  expect(await timeRatio(kind, copying, 0.5)).toBeLessThan(0.5);
});

test.each(KINDS)("on a %s model, it turns itself off on text that does not", async (kind) => {
  expect(await timeRatio(kind, erratic, 2)).toBeLessThan(1.02);
});

test.each(KINDS)(
  "on a %s model, it turns itself off where a step costs as much as its tokens one by one",
  async (kind) => {
    expect(await timeRatio(kind, copying, 1000)).toBeLessThan(1.03);
  },
);

test("odds that are always wrong cost no more than the credit", async () => {
  using odds = vi.spyOn(RepeatAccuracy.prototype, "of").mockReturnValue(0.99);
  expect(await timeRatio("dense", erratic, 2)).toBeLessThan(1.03);
  expect(odds).toHaveBeenCalled();
});

test("it says when it would guess, and learns from steps that it had no part in", () => {
  const answersOn = (model) => {
    const speculator = new Speculator({ clock: { nowMs: () => 0 }, guessesMax: () => 64 });
    const generation = new FixedGeneration([1, 2, 3], 400);
    return Array.from({ length: 300 }, () => {
      generation.accept({ token: model(generation.tokens) });
      speculator.notePlainStep(10);
      return speculator.wouldGuess(generation);
    });
  };
  const loop = answersOn((context) => context.length % 13);
  expect([loop.slice(1, 10).includes(true), loop.slice(20).includes(false)]).toEqual([false, false]);
  // The same four tokens again and again, and a new one after them: only experience tells that this match fails.
  const phrases = answersOn(({ length }) => (length % 5 === 0 ? 100 + length : length % 5));
  const beforeEnd = phrases.filter((_, index) => index % 5 === 0);
  expect([beforeEnd.includes(true), beforeEnd.slice(-20).includes(true)]).toEqual([true, false]);
});

test("matches that occur by chance soon stop interrupting runs", () => {
  const speculator = new Speculator({ clock: { nowMs: () => 0 }, guessesMax: () => 64 });
  for (const tokens of [2, 4, 8, 16]) {
    speculator.notePlainStep(10);
    speculator.noteTrialStep(tokens, 11);
  }
  const generation = new FixedGeneration([1], 2000);
  const answers = Array.from({ length: 400 }, () => {
    generation.accept({ token: hashOf(generation.tokens) % 200 });
    speculator.notePlainStep(10);
    return speculator.wouldGuess(generation);
  });
  expect(answers.slice(200).filter(Boolean).length).toBeLessThan(5);
});

test("it stops interrupting runs if nothing comes of that", async () => {
  const speculator = new Speculator({ clock: { nowMs: () => 0 }, guessesMax: () => 64 });
  const generation = new FixedGeneration([1], 2000);
  let interruptions = 0;
  for (let step = 0; step < 1000; step++) {
    generation.accept({ token: step % 13 });
    speculator.notePlainStep(1);
    if (!speculator.wouldGuess(generation)) continue;
    interruptions++;
    const position = generation.tokens.length - 1;
    await speculator.begin({ generation, position, stopAt: position + 1 });
  }
  expect(interruptions).toBeGreaterThan(0);
  expect(interruptions).toBeLessThan(50);
});

test("how much may be guessed follows the model, and the device that it is on now", () => {
  const card = { description: "NVIDIA RTX 4060" };
  const running = { info: { kind: "sliding-window" }, context: { picksPerStep: 65 }, devices: [card] };
  const guessing = guessingOn({ running });
  const limits = () => [guessing.guessesMax(1), guessing.guessesMax(40), guessing.wordGuessesMax()];
  expect(limits()).toEqual([64, 64, 15]);
  running.devices = [];
  expect(limits()).toEqual([62, 23, 15]);
  running.devices = [{ description: "llvmpipe (LLVM 15.0.6, 256 bits)" }];
  expect(limits()).toEqual([0, 0, 0]);

  const hybrid = (architecture) =>
    guessingOn({ running: { ...running, devices: [], info: { kind: "hybrid", architecture } } });
  expect([hybrid("qwen35").isPossible, hybrid("qwen35").wordGuessesMax()]).toEqual([true, 0]);
  expect(hybrid("deepseek4").isPossible).toBe(false);
});

test("a pick teaches only the repeats that were expected at its own place", () => {
  const accuracy = { note: vi.fn() };
  const copier = new Copier(accuracy);
  const hints = { earlierOutputs: [] };
  copier.repeatsAfter([1, 2, 3, 1], hints, 4);
  copier.repeatsAfter([1, 2, 3, 1, 2], hints, 4);
  copier.learn(4, [2]);
  copier.learn(5, [3, 9]);
  expect(accuracy.note.mock.calls.map(([{ token }, isRight]) => [token, isRight])).toEqual([
    [2, true],
    [3, true],
    [1, false],
  ]);
});

test.each(KINDS)("on a card, a %s model rewrites 200 tokens with one line changed in 12 steps", async (kind) => {
  const ids = new Map();
  const idOf = (piece) => ids.get(piece) ?? ids.set(piece, ids.size).get(piece);
  const tokenize = async (text) => text.match(/ ?[A-Z]?[a-z]+|\n *|./g)?.map(idOf) ?? [];
  const lines = readFileSync("node_modules/undici/lib/core/errors.js", "utf8").split("\n");
  const rewrites = await rewritesOf(lines, tokenize);
  expect(rewrites.filter(({ answer }) => answer.length >= 200).length).toBeGreaterThan(20);
  for (const rewrite of rewrites) {
    expect(await new ScriptedCard(kind).stepsFor(rewrite)).toBeLessThanOrEqual(12);
  }
});
