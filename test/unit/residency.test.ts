import { setImmediate as settle } from "node:timers/promises";
import { expect, test } from "vitest";
import { Residency } from "../../service/residency/residency";
import { FakeEngine } from "../support/fake-engine";
import { ManualClock } from "../support/manual-clock";

const target = { model: { name: "m", path: "/m", identity: "1" } };
const coded = (code) => Object.assign(new Error(code), { code });

function deferred() {
  const result = {};
  result.promise = new Promise((resolve) => (result.resolve = resolve));
  return result;
}

function createWorld(idle = { "idle.evictSeconds": 60, "idle.releaseSeconds": 600 }) {
  const world = { clock: new ManualClock(), engines: [], beforeLaunch: async () => {}, launches: 0 };
  world.residency = new Residency({
    clock: world.clock,
    idle,
    onChange: () => {},
    moveIn: () => ({ moveToHost: async () => {} }),
    async launch(target) {
      world.launches++;
      await world.beforeLaunch();
      const end = deferred();
      const running = { target, engine: new FakeEngine(), ended: end.promise, alive: true };
      running.stop = async () => void ((running.alive = false), end.resolve(coded("engine-died")));
      world.engines.push(running);
      return running;
    },
  });
  world.use = (job = async () => "done", wanted = target) => world.residency.use(wanted, job);
  world.tier = () => world.residency.state.tier;
  return world;
}

test("idle time counts from the end of the last work", async () => {
  const { use, clock, tier, engines } = createWorld();
  await use();
  await clock.advance(59_000);
  const job = deferred();
  const long = use(() => job.promise);
  await clock.advance(700_000);
  expect(tier()).toBe("resident");
  job.resolve();
  await long;
  await clock.advance(59_999);
  expect(tier()).toBe("resident");
  await clock.advance(1);
  expect([tier(), engines[0].engine.onDevice]).toEqual(["evicted", false]);
  await clock.advance(540_000);
  expect([tier(), engines[0].alive]).toEqual(["released", false]);
});

test("0 turns a tier off, and a new setting applies at once", async () => {
  const { use, clock, tier, residency } = createWorld({ "idle.evictSeconds": 0, "idle.releaseSeconds": 0 });
  await use();
  await clock.advance(1e7);
  expect(tier()).toBe("resident");
  residency.setIdleSettings({ "idle.evictSeconds": 5, "idle.releaseSeconds": 0 });
  await clock.advance(0);
  expect(tier()).toBe("evicted");
});

test("sleep waits for work in flight, and a request that comes meanwhile wakes again", async () => {
  const { use, residency, engines, tier } = createWorld();
  const job = deferred();
  const first = use(() => job.promise);
  const sleeping = residency.sleep("evicted");
  const second = use(async () => engines[0].engine.onDevice);
  await settle();
  expect(engines[0].engine.onDevice).toBe(true);
  job.resolve();
  await Promise.all([first, sleeping]);
  expect([await second, tier(), engines.length]).toEqual([true, "resident", 1]);
});

test("requests that wait on a load share it, and share its failure", async () => {
  const world = createWorld();
  world.beforeLaunch = () => Promise.reject(coded("memory-short"));
  const failures = await Promise.allSettled(Array.from({ length: 20 }, () => world.use()));
  expect(failures.every(({ reason }) => /not enough memory/.test(reason.message))).toBe(true);
  world.beforeLaunch = async () => {};
  await Promise.all(Array.from({ length: 20 }, () => world.use()));
  expect(world.launches).toBe(2);
});

test("a damaged file is not loaded again until it changes", async () => {
  const world = createWorld();
  world.beforeLaunch = () => Promise.reject(coded("model-damaged"));
  for (let key = 0; key < 3; key++) await expect(world.use()).rejects.toThrow(/damaged/);
  expect(world.launches).toBe(1);
  world.beforeLaunch = async () => {};
  expect(await world.use(undefined, { model: { ...target.model, identity: "2" } })).toBe("done");
});

test("a wake onto a full card stays evicted, and the next one works", async () => {
  const { use, residency, engines, tier } = createWorld();
  await use();
  await residency.sleep("evicted");
  engines[0].engine.occupy = () => Promise.reject(coded("memory-short"));
  await expect(use()).rejects.toThrow(/not enough memory/);
  expect(tier()).toBe("evicted");
  delete engines[0].engine.occupy;
  await use();
  expect([tier(), engines.length, residency.failureOf(target)]).toEqual(["resident", 1, undefined]);
});

test("if eviction fails, the card still comes back", async () => {
  const { use, residency, engines, tier } = createWorld();
  await use();
  engines[0].engine.vacate = () => Promise.reject(new Error("device lost"));
  await residency.sleep("evicted");
  expect([tier(), engines[0].alive]).toEqual(["released", false]);
});

test("after an unforeseen error the engine is replaced", async () => {
  const { use, engines } = createWorld();
  await expect(use(() => Promise.reject(new Error("decode failed")))).rejects.toThrow("decode failed");
  await use();
  expect(engines.map((running) => running.alive)).toEqual([false, true]);
});

test("a changed model file gets a new engine, never the old state", async () => {
  const { use, residency, engines } = createWorld();
  await use();
  await residency.sleep("evicted");
  await use(undefined, { model: { ...target.model, identity: "2" } });
  expect(engines.map((running) => running.alive)).toEqual([false, true]);
});
