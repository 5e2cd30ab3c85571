import { expect, test } from "vitest";
import { FixedGeneration } from "../../scripts/lib/fixed-generation";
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

const copying = (context) => (context.length % 40 === 0 ? 99 : context.length % 13);
const erratic = (context) => hashOf(context) % 50;

/** Simulated time with guessing over time without. The text must be the same. */
async function timeRatio(model, msPerToken) {
  const runs = [];
  for (const speculates of [true, false]) {
    const createSpeculator = speculates ? (clock) => new Speculator({ clock, guessesMax: () => 15 }) : undefined;
    const world = createWorld({ blocks: 64, picks: 16, msPerToken, createSpeculator });
    world.engine.pick = (context) => ({ token: model(context) });
    const generation = new FixedGeneration([1, 2, 3], 400);
    await world.scheduler.run({ generation, owner: "a", priority: "completion", signal: never });
    assertInvariants(world);
    runs.push({ tokens: generation.tokens, ms: world.clock.now });
  }
  expect(runs[0].tokens).toEqual(runs[1].tokens);
  return runs[0].ms / runs[1].ms;
}

test("guessing wins on text that repeats", async () => {
  expect(await timeRatio(copying, 0.5)).toBeLessThan(0.5);
});

test("it turns itself off on text that does not", async () => {
  expect(await timeRatio(erratic, 2)).toBeLessThan(1.02);
});

test("it turns itself off where a step costs as much as its tokens one by one", async () => {
  expect(await timeRatio(copying, 1000)).toBeLessThan(1.03);
});
