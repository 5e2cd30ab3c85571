import { describe, expect, test } from "vitest";
import { seeded } from "../../scripts/lib/random";
import { BackgroundBudget } from "../../service/scheduling/background-budget";
import { accept, placeAt, requestAt } from "../support/cursor";
import { sampleSource } from "../support/editing";
import { FakeEngine, fakeCompleter, never } from "../support/fake-engine";
import { createService } from "../support/fake-machine";
import { scriptedModel, spell } from "../support/fake-model";
import { ManualClock } from "../support/manual-clock";

const SOURCE = sampleSource(seeded(1), 20);
const cold = async (marked, settings) => (await fakeCompleter().complete(requestAt(marked, settings), never)).items;

describe.each(["dense", "hybrid"])("on a %s model", (kind) => {
  const settings = { "completion.maxTokens": 6 };

  test("a request that was prefetched needs no step, and gets the same text", async () => {
    const engine = new FakeEngine(undefined, { kind });
    const completer = fakeCompleter(engine);
    await completer.prefetch(requestAt(`${SOURCE}x = ▮`, settings), never);
    const steps = engine.steps.length;
    const { items } = await completer.complete(requestAt(`${SOURCE}x = ▮`, settings), never);
    expect(engine.steps).toHaveLength(steps);
    expect(items).toEqual(await cold(`${SOURCE}x = ▮`, settings));
  });

  test("every key of a word gets the text that a cold engine gives", async () => {
    const completer = fakeCompleter(new FakeEngine(undefined, { kind }));
    let typed = SOURCE;
    for (const key of "user.append(total) return result") {
      typed += key;
      const answer = await completer.complete(requestAt(`${typed}▮`, settings), never);
      if (!answer.typedThrough) expect(answer.items).toEqual(await cold(`${typed}▮`, settings));
    }
  });

  test("a key that agrees with a running generation computes none of it again", async () => {
    const engine = new FakeEngine(scriptedModel(" 123456789"), { kind });
    const completer = fakeCompleter(engine);
    const overtaken = new AbortController();
    engine.beforeStep = async () => engine.steps.length === 4 && overtaken.abort();
    expect(await completer.complete(requestAt("n = ▮"), overtaken.signal)).toBeUndefined();
    const { items } = await completer.complete(requestAt("n = 1▮"), never);
    expect(accept("n = 1▮", items)).toBe("n = 123456789");
    const positions = engine.steps.map(([{ position }]) => position);
    expect(positions).toEqual([...new Set(positions)].sort((a, b) => a - b));
  });
});

test("a key inside a word gets its first token from kept logits", async () => {
  const engine = new FakeEngine();
  const completer = fakeCompleter(engine);
  const settings = { "completion.maxTokens": 1 };
  await completer.complete(requestAt("x.▮", settings), never);
  await completer.complete(requestAt("x.u▮", settings), never);
  const steps = engine.steps.length;
  const { items, typedThrough } = await completer.complete(requestAt("x.i▮", settings), never);
  expect([engine.steps.length, typedThrough]).toEqual([steps, undefined]);
  expect(items).toEqual(await cold("x.i▮", settings));
});

test("while a suggestion shows, the line after it is computed", async () => {
  const engine = new FakeEngine(scriptedModel(" 1\nb = 2\nc = 3\n"));
  const completer = fakeCompleter(engine);
  expect(accept("a = ▮", (await completer.complete(requestAt("a = ▮"), never)).items)).toBe("a = 1");
  await completer.prefetch(requestAt("a = ▮"), never);
  const steps = engine.steps.length;
  expect(spell(engine.contextOf(engine.steps.at(-1)[0].sequence))).toContain("a = 1\nb = 2");
  const { items } = await completer.complete(requestAt("a = 1\n▮"), never);
  expect(accept("a = 1\n▮", items)).toBe("a = 1\nb = 2\nc = 3");
  expect(engine.steps[steps][0].position).toBeGreaterThan(engine.steps[steps - 1][0].position);
});

describe("the service", () => {
  const backgroundTokensAfter = async (prepare, overrides = {}) => {
    const parts = createService();
    await parts.press();
    await prepare(parts);
    const tier = parts.tier();
    await parts.prefetcher.prefetch(placeAt(`${SOURCE}▮`), parts.caller(overrides), never);
    expect(parts.tier()).toBe(tier);
    return parts.service.status().counters.backgroundTokensComputed;
  };

  test("prefetches on a model that is awake", async () => {
    expect(await backgroundTokensAfter(() => {})).toBeGreaterThan(100);
  });

  test.each(["evicted", "released"])("leaves a model that is %s asleep", async (tier) => {
    expect(await backgroundTokensAfter(({ residency }) => residency.sleep(tier))).toBe(0);
  });

  test.each([
    { "completion.prefetch": false },
    { "completion.trigger": "manual" },
    { "completion.disabledFiles": ["*.py"] },
  ])("does not prefetch with %o", async (overrides) =>
    expect(await backgroundTokensAfter(() => {}, overrides)).toBe(0),
  );
});

test.each([
  [false, 0.5],
  [true, 0.1],
])("endless background work, on battery: %s, gets %d of the time", async (isOnBattery, share) => {
  const clock = new ManualClock();
  const budget = new BackgroundBudget(clock, { isOnBattery });
  const stop = new AbortController();
  let workedMs = 0;
  const work = async (signal) => {
    for (; !signal.aborted; workedMs += 250) await new Promise((resolve) => clock.after(250, resolve));
  };
  const spending = budget.spend(work, stop.signal);
  await clock.advance(20_000);
  workedMs = 0;
  await clock.advance(200_000);
  expect(workedMs / 200_000).toBeCloseTo(share, 1);
  stop.abort();
  await clock.advance(250);
  await spending;
});
