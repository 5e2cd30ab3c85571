import { mkdtempSync, rmSync, statSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { guardModelFiles } from "../../service/backends/local/model-guard";
import { identityOf } from "../../service/models/gguf/model-file";
import { FakeEngine } from "../support/fake-engine";
import { picksWriting, spell } from "../support/fake-model";
import { ManualClock } from "../support/manual-clock";
import { suggester } from "../support/suggesting";
import { assertInvariants, createWorld } from "../support/world";

const PROMPT = [5, 6, 7];
const CARD = { msPerStep: 1, msPerToken: 0 };

function countingCalls(options) {
  const world = createWorld(options);
  return { ...world, world, step: vi.spyOn(world.engine, "step") };
}

test.each([
  ["an engine needs one more call once it has been timed as fast", CARD, 2],
  ["a slow one takes a step to a call", { msPerStep: 11, msPerToken: 0 }, 16],
])("for 16 tokens, %s", async (_, options, calls) => {
  const { ask, step, engine } = countingCalls({ ...options, checkpoints: { stepTokens: 256, countMax: 32 } });
  expect(await ask("a", PROMPT, { count: 16 })).toMatchObject({ promptTokensComputed: 3, tokensGenerated: 16 });
  expect([step.mock.calls.length, engine.steps.length]).toEqual([calls, 16]);
});

test("a new job waits for one step of a run, and so does a cancellation", async () => {
  const { world, engine } = countingCalls(CARD);
  let key;
  world.onStep = () => void (engine.steps.length === 4 && (key = world.ask("editor", [9, 9])));
  await world.ask("chat", PROMPT, { count: 20, priority: "chat" });
  await key;
  expect(engine.steps.findIndex((feeds) => feeds.some(({ tokens }) => tokens[0] === 9))).toBe(5);

  const cancel = new AbortController();
  engine.steps.length = 0;
  world.onStep = () => void (engine.steps.length === 4 && cancel.abort());
  await world.ask("chat", [8], { count: 20, signal: cancel.signal });
  expect(engine.steps).toHaveLength(5);
});

test.each(["dense", "hybrid"])("picks that come after the end are dropped, and %s state goes back", async (kind) => {
  const world = createWorld({ ...CARD, kind });
  const { engine } = world;
  const step = engine.step.bind(engine);
  engine.step = (feeds, run) => step(feeds, run && { stops: run.stops, signal: run.signal, onPicks() {} });
  expect(await world.ask("a", PROMPT, { count: 3, unused: 5 })).toMatchObject({ tokensGenerated: 3 });
  expect(engine.contextOf(0)).toHaveLength(PROMPT.length + 7);
  assertInvariants(world);
  expect(await world.ask("a", [...PROMPT, 40], { count: 4 })).toMatchObject({ tokensGenerated: 4 });
});

test("programs' answers run together on a slow engine, in few calls that at most double them", async () => {
  const { ask, engine } = createWorld({ msPerStep: 20, msPerToken: 0 });
  const step = engine.step.bind(engine);
  const lengths = [];
  engine.step = async (...args) => {
    const picks = await step(...args);
    if (picks.length === 3) lengths.push(picks[0].length);
    return picks;
  };
  await Promise.all([1, 2, 3].map((first) => ask(`o${first}`, [first], { count: 45, priority: "served" })));
  expect(lengths.slice(0, 6)).toEqual([1, 1, 2, 4, 8, 14]);
});

test("a run ends where a checkpoint is due", async () => {
  const { ask, cache } = createWorld({ ...CARD, kind: "hybrid" });
  await ask("a", PROMPT, { count: 40 });
  expect(cache.index.leastRecentFirst()[0].sequence.checkpoints.positions).toEqual([2, 18, 34]);
});

test("picks from a model that has been written over are not streamed", async () => {
  const folder = mkdtempSync(join(tmpdir(), "pilotlight-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const path = join(folder, "m.gguf");
  writeFileSync(path, "before");
  const step = async (_, { onPicks }) => {
    onPicks(["sound"]);
    writeFileSync(path, "and after");
    onPicks(["sound", "garbage"]);
  };
  const target = { model: { path, identity: identityOf([statSync(path)]) } };
  const { engine } = await guardModelFiles({ engine: { step }, target, backend: "cpu" });
  const onPicks = vi.fn();
  await expect(engine.step([], { onPicks })).rejects.toThrow(/changed on disk/);
  expect(onPicks.mock.calls).toEqual([[["sound"]]]);
});

test("a run ends for a guess", async () => {
  const speculator = {
    begin: async () => undefined,
    notePlainStep() {},
    wouldGuess: ({ generated }) => generated === 5,
  };
  const { ask, step } = countingCalls({ ...CARD, createSpeculator: () => speculator });
  await ask("a", PROMPT, { count: 10 });
  expect(step.mock.calls.map(([[{ position }]]) => position)).toEqual([0, PROMPT.length, PROMPT.length + 5]);
});

test("a long run looks for a guess at its first picks, and then only now and then", async () => {
  const looks = [];
  const wouldGuess = ({ generated }) => void looks.push(generated);
  const createSpeculator = () => ({ begin: async () => undefined, notePlainStep() {}, wouldGuess });
  await countingCalls({ ...CARD, createSpeculator }).ask("a", PROMPT, { count: 16 });
  expect(looks).toEqual([2, 3, 5, 9, 13]);
});

test.each([
  ["a line's end", "x = ▮\ny = 2", "a + b\nc + d + e", {}],
  ["doubt", "x = ▮", "a+b-c*d/e", { b: 0.4, c: 0.4 }],
  ["the token limit", "x = ▮", "a+b-c*d/e%f&g^h", {}],
  ["the end of the text", "x = tot▮", "als[0]", {}],
])("a suggestion that ends at %s is the same in runs, with no step to spare", async (_, marked, raw, odds) => {
  const suggest = async (clock) => {
    const engine = Object.assign(new FakeEngine(), { clock });
    const sure = picksWriting(raw);
    engine.pick = (context, required) => {
      const pick = sure(context, required);
      return { ...pick, probability: odds[spell([pick.token])] ?? 1 };
    };
    const step = engine.step.bind(engine);
    let calls = 0;
    // Nothing is reported on the way, so only the stated stops can end a run.
    engine.step = (feeds, run) => (calls++, step(feeds, run && { stops: run.stops, signal: run.signal, onPicks() {} }));
    const settings = { "completion.minConfidence": 0.2, "completion.maxTokens": 12 };
    const { result, usage } = await suggester(engine)(marked, null, { settings });
    return { calls, outcome: { result, usage, steps: engine.steps.length } };
  };
  const [stepwise, inRuns] = [await suggest(), await suggest(new ManualClock())];
  expect(inRuns.outcome).toEqual(stepwise.outcome);
  expect(inRuns.calls).toBeLessThan(stepwise.calls);
});
