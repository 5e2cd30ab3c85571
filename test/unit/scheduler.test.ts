import { expect, test } from "vitest";
import { createWorld } from "../support/world";

const prompt = (first, length) => Array.from({ length }, (_, index) => first * 1000 + index);
const feedsOf = (step, first) => step.filter((feed) => Math.floor(feed.tokens[0] / 1000) === first);

test("several sequences share a step", async () => {
  const { ask, engine } = createWorld();
  await Promise.all([1, 2, 3].map((first) => ask(`o${first}`, prompt(first, 5), { count: 6 })));
  expect(Math.max(...engine.steps.map((step) => step.length))).toBe(3);
  expect(engine.steps.length).toBeLessThan(9);
});

test("requests that each fit alone are all served, in turn", async () => {
  const { ask } = createWorld({ blocks: 10 });
  const order = [];
  await Promise.all([1, 2, 3, 4].map((first) => ask(`o${first}`, prompt(first, 70)).then(() => order.push(first))));
  expect(order).toEqual([1, 2, 3, 4]);
});

test("one that can never fit is refused at once with the numbers, and so is one too many", async () => {
  const { ask, engine } = createWorld({ blocks: 10, jobsMax: 1 });
  await expect(ask("a", prompt(1, 79))).rejects.toThrow(/needs 81 tokens of KV cache, and there are 80/);
  expect(engine.steps).toEqual([]);
  const first = ask("a", prompt(1, 78));
  await expect(ask("b", prompt(2, 5))).rejects.toMatchObject({ code: "busy" });
  await first;
});

test.each([
  ["both fit", 300],
  ["they do not fit together", 251],
])("when %s, a key waits one step at most, and a long prompt ends under constant typing", async (_, blocks) => {
  const world = createWorld({ blocks, totalTokens: 128 });
  await world.ask("editor", prompt(1, 20));
  let longIsDone = false;
  const long = world.ask("chat", prompt(3, 1990), { priority: "chat" }).finally(() => (longIsDone = true));

  const waits = [];
  for (let key = 1; !longIsDone && key < 50_000; key++) {
    const stepsBefore = world.engine.steps.length;
    await world.ask("editor", [...prompt(1, 20), 1500 + (key % 100)], { count: 4 });
    waits.push(world.engine.steps.slice(stepsBefore).findIndex((step) => feedsOf(step, 1).length > 0));
  }
  expect(longIsDone).toBe(true);
  expect((await long).promptTokensComputed).toBe(1990);
  // With no room for both, a starved request gets one step of its own.
  expect(Math.max(...waits)).toBeLessThanOrEqual(blocks === 300 ? 1 : 2);
});

test("a chat is served even though a completion is always waiting for the only slot", async () => {
  const { ask } = createWorld({ slots: 1 });
  let chatIsDone = false;
  const type = async (first) => {
    for (let key = 0; !chatIsDone && key < 500; key++) await ask(`o${first}`, [...prompt(first, 5), key]);
    return chatIsDone;
  };
  const typists = [type(1), type(2), type(3)];
  void ask("chat", prompt(4, 20), { priority: "chat" }).then(() => (chatIsDone = true));
  expect(await Promise.all(typists)).toEqual([true, true, true]);
});

test("background steps are long when nobody types, and about as short as a key's when someone does", async () => {
  const { ask, engine, clock } = createWorld({ blocks: 300, totalTokens: 512 });
  const usualStep = async (first) => {
    await ask("chat", prompt(first, 900), { priority: "chat" });
    return engine.steps.at(-5)[0].tokens.length;
  };
  await ask("editor", prompt(1, 5), { count: 8 });
  expect(await usualStep(2)).toBeLessThan(10);
  clock.now += 60_000;
  expect(await usualStep(3)).toBeGreaterThan(100);
});

test("an engine error answers every request, running or waiting", async () => {
  const world = createWorld({ slots: 1 });
  world.onStep = () => Promise.reject(new Error("device lost"));
  const answers = await Promise.allSettled([world.ask("a", prompt(1, 5)), world.ask("b", prompt(2, 5))]);
  expect(answers.map(({ reason }) => reason.message)).toEqual(["device lost", "device lost"]);
});

test("a card's speed is not judged by the CPU that stood in for it, or for long by a stall", async () => {
  const world = createWorld({ blocks: 300, totalTokens: 512, msPerStep: 2, msPerToken: 0.05 });
  const speedAfter = async (placement, first, length, extraMs) => {
    Object.assign(world, { placement, onStep: () => void (world.clock.now += extraMs) });
    await world.ask("editor", prompt(first, length), { count: 1 });
    return world.scheduler.msPerPromptToken;
  };
  const onCard = await speedAfter("card", 1, 600, 0);
  expect(await speedAfter("cpu", 2, 600, 3000)).toBeGreaterThan(5);
  world.placement = "card";
  expect(world.scheduler.msPerPromptToken).toBe(onCard);

  expect(await speedAfter("card", 3, 500, 3000)).toBeGreaterThan(5);
  expect(await speedAfter("card", 4, 48, 0)).toBeLessThan(0.1);
});

test.each([
  ["dense", 1e6, "served"],
  ["dense", 0, "served"],
  ["hybrid", 0, "served"],
  ["dense", 1e6, "infill"],
])("on a %s model with %i bytes of host, a key waits one step for 32 %s jobs", async (kind, hostBytes, priority) => {
  const world = createWorld({ kind, hostBytes, blocks: 40, jobsMax: 64 });
  const served = Array.from({ length: 32 }, (_, index) =>
    world.ask(`program ${index}`, prompt(2, 10), { count: 40, priority }),
  );
  const keys = [];
  world.onStep = () => {
    const { steps } = world.engine;
    if (steps.length % 50 !== 25) return;
    const underWay = steps.length;
    const key = world.ask("editor", [...prompt(1, 8), 1500 + keys.length], { count: 3 });
    keys.push(key.then(() => steps.slice(underWay + 1)));
  };
  await Promise.all(served);

  // Most of the queue has waited for longer than would move a chat ahead of a key.
  expect(world.clock.now).toBeGreaterThan(4000);
  for (const steps of await Promise.all(keys)) {
    expect(feedsOf(steps[0], 1)).toHaveLength(1);
    expect(steps.slice(0, 3).map((step) => step.length)).toEqual([1, 1, 1]);
  }
});

test("a program's answer stands still for a key on another model, but not for a stuck one", async () => {
  const served = createWorld();
  const { clock, rightOfWay } = served;
  const typed = createWorld({ clock, rightOfWay });
  let unstick;
  typed.onStep = () => new Promise((resolve) => (unstick = resolve));

  const key = typed.ask("editor", prompt(1, 5), { count: 1 });
  const answer = served.ask("program", prompt(2, 5), { priority: "served" });
  await clock.advance(1500);
  expect(served.engine.steps).toEqual([]);
  await served.ask("panel", prompt(3, 5), { priority: "chat" });
  expect(served.engine.steps.flatMap((step) => feedsOf(step, 2))).toEqual([]);

  await clock.advance(1000);
  await answer;
  unstick();
  await key;
  expect(clock.timers.size).toBe(0);
});

test("programs that have waited long neither take each other's place nor stand before the panel's chat", async () => {
  const world = createWorld({ slots: 1 });
  const order = [];
  const ask = (owner, priority) =>
    world.ask(owner, prompt(2, 5), { count: 100, priority }).then(() => order.push(owner));
  const answers = [..."abcde"].map((owner) => ask(owner, "served"));
  world.onStep = () => void (world.engine.steps.length === 250 && answers.push(ask("panel", "chat")));
  await answers[4];
  expect(world.clock.now).toBeGreaterThan(5000);
  expect(order).toEqual(["a", "b", "panel", "c", "d", "e"]);
});
