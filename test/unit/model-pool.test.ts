// The real pool, roles and placement, with more roles than the product has, on a card that holds two of their models.
import { setImmediate as settle } from "node:timers/promises";
import { expect, test } from "vitest";
import { seeded } from "../../scripts/lib/random";
import { completerOn } from "../../scripts/lib/single-model";
import { zeroCounters } from "../../service/app/status";
import { createLoadedModel } from "../../service/backends/local/loaded-model";
import { place } from "../../service/engine/placement";
import { parseSettings } from "../../service/protocol/settings";
import { Activity } from "../../service/residency/activity";
import { ModelPool } from "../../service/residency/model-pool";
import { Roles } from "../../service/residency/roles";
import { requestAt } from "../support/cursor";
import { CACHE_SETTINGS, never } from "../support/fake-engine";
import { deferred, FakeMachine, GIB } from "../support/fake-machine";

const ROLES = ["completion", "chat", "third", "fourth"];
const BUDGET_BYTES = 2.5 * GIB;
const LAYERS = 10;
const CARD = { name: "Vulkan0", description: "A card", busId: "0000:01:00.0", freeBytes: 24 * GIB, integrated: false };

/** Each model has 1 GiB of weights, and needs nothing else. */
const weightsOf = (layers) => (GIB * (layers < 0 ? LAYERS : Math.min(layers, LAYERS))) / LAYERS;
const needOf = (weights) => ({ weights, kv: 0, compute: 0 });

function createPool(files, { budgetBytes = BUDGET_BYTES, cardBytes = CARD.freeBytes } = {}) {
  const machine = Object.assign(new FakeMachine(), { enginesMax: ROLES.length });
  const { clock, launch } = machine;
  const gpuBytes = () =>
    machine.onCard.reduce((sum, { fake, placement }) => sum + (fake.hasWeights ? weightsOf(placement.layers) : 0), 0);
  const peak = { gpuBytes: 0 };
  machine.before = async () => {
    await settle();
    peak.gpuBytes = Math.max(peak.gpuBytes, gpuBytes());
  };
  const listDevices = async () => [{ ...CARD, freeBytes: cardBytes - gpuBytes() }];
  const estimator = async ({ layers }) => {
    await settle();
    return { kind: "dense", layers: LAYERS, expertLayers: [], devices: [needOf(weightsOf(layers))], host: needOf(0) };
  };
  machine.launch = async (request) => {
    const { target, budget, predecessor } = request;
    const hardware = { listDevices, estimator, budget };
    const placement = await place(target, hardware, predecessor?.placement);
    const running = Object.assign(await launch(request), { placement });
    running.fake.devices = listDevices;
    running.fake.memoryUse = async () => ({
      deviceBytes: needOf(running.fake.hasWeights ? weightsOf(placement.layers) : 0),
      hostBytes: { state: 0, weights: 0 },
    });
    return running;
  };

  const hostShares = new Map();
  const pool = new ModelPool({
    machine,
    activity: new Activity(clock, machine.isOnBattery),
    createModel(engine, target, hostShare) {
      hostShares.set(target.model.path, hostShare);
      return createLoadedModel(engine, target, { counters: zeroCounters(), clock }, hostShare);
    },
    onChange: () => {},
  });
  const targetOf = (settings, role) => {
    const path = settings[`${role}.model`];
    if (path === "" || path === "mistyped") throw new Error("There is no model.");
    return {
      model: { name: path, path, bytes: GIB, identity: path },
      backend: "vulkan",
      device: "",
      threads: 1,
      contextTokens: role === "completion" ? 4096 : 8192,
      kvType: "f16",
      gpuLayers: -1,
      gpuBytes: budgetBytes,
      cache: CACHE_SETTINGS,
      ...(path === "optional" && { evictsNone: true }),
    };
  };
  const roles = new Roles({ roles: ROLES, pool, targetOf, onChange: () => {} });
  const settings = parseSettings({ "idle.stepAside": false }, "the test");
  for (const role of ROLES) settings[`${role}.model`] = files[role] ?? "";

  const acquire = (role) => roles.acquire(role, settings);
  async function complete(role) {
    await clock.advance(1000);
    using hold = await acquire(role);
    const request = requestAt(`${"total = add(items, 12)\n".repeat(20)}x = ▮`, { "completion.maxTokens": 2 });
    return (await completerOn(hold.model).complete(request, never)).usage;
  }
  const tiers = () =>
    Object.fromEntries(pool.all.map(({ state }) => [state.instance?.engine.running.target.model.path, state.tier]));
  return { machine, pool, roles, settings, peak, hostShares, acquire, complete, tiers };
}

const THREE = { completion: "a", chat: "b", third: "c" };

test("of three models under one budget, the one that has been idle longest is evicted, and keeps its prompts", async () => {
  const { complete, tiers, peak, machine } = createPool(THREE);
  for (const role of ["completion", "chat", "third"]) await complete(role);
  expect(tiers()).toEqual({ a: "evicted", b: "resident", c: "resident" });

  await complete("chat");
  expect((await complete("completion")).promptTokensComputed).toBeLessThan(5);
  expect(tiers()).toEqual({ a: "resident", b: "resident", c: "evicted" });
  expect([peak.gpuBytes, machine.processes.length]).toEqual([2 * GIB, 3]);
});

test("an optional model takes only the room that idle ones leave, and so keeps no key waiting for a wake", async () => {
  const { complete, tiers, machine } = createPool({ ...THREE, third: "optional" });
  for (const role of ["completion", "chat", "third"]) await complete(role);
  expect(tiers()).toEqual({ a: "resident", b: "resident", optional: "resident" });
  expect(machine.processes.at(-1).placement.layers).toBe(LAYERS / 2);
});

test("a model that is at work is not evicted: an idle one goes, or the newcomer takes less", async () => {
  const { acquire, complete, tiers, peak, machine } = createPool(THREE);
  // These two holds are never let go.
  await acquire("completion");
  await complete("chat");
  await acquire("third");
  expect(tiers()).toEqual({ a: "resident", b: "evicted", c: "resident" });

  await complete("chat");
  expect(tiers()).toEqual({ a: "resident", b: "resident", c: "resident" });
  expect(machine.processes.at(-1).placement.layers).toBe(LAYERS / 2);
  expect(peak.gpuBytes).toBe(BUDGET_BYTES);
});

test.each([
  ["the budget", {}],
  ["the card's free memory", { budgetBytes: 0, cardBytes: BUDGET_BYTES }],
])("models that load and wake at the same time stay within %s together", async (_, limits) => {
  for (let seed = 1; seed <= 10; seed++) {
    const random = seeded(seed);
    const { acquire, pool, peak } = createPool(THREE, limits);
    const use = async (role) => {
      for (let turns = random.int(0, 3); turns > 0; turns--) await settle();
      const hold = await acquire(role);
      await settle();
      hold[Symbol.dispose]();
    };
    for (let round = 0; round < 6; round++) {
      await Promise.all(Object.keys(THREE).map(use));
      await pool.sleep(random.pick(["evicted", "released"]));
    }
    expect(peak.gpuBytes, `seed ${seed}`).toSatisfy((bytes) => bytes >= 2 * GIB && bytes <= BUDGET_BYTES);
  }
});

test("a model does not wait for another's load while there is room for both", async () => {
  const { acquire, complete, machine, tiers } = createPool(THREE, { budgetBytes: 0, cardBytes: BUDGET_BYTES });
  const [loading, proceed] = [deferred(), deferred()];
  machine.before = () => {
    machine.before = () => {};
    loading.resolve();
    return proceed.promise;
  };
  const slow = acquire("chat");
  await loading.promise;
  await complete("completion");
  proceed.resolve();
  (await slow)[Symbol.dispose]();
  expect(tiers()).toEqual({ a: "resident", b: "resident" });
});

test("roles that name one file share its model, which goes when the last of them names another", async () => {
  const { complete, tiers, settings, machine } = createPool({ completion: "a", chat: "b", third: "b", fourth: "a" });
  for (const role of ROLES) await complete(role);
  expect([tiers(), machine.processes.length]).toEqual([{ a: "resident", b: "resident" }, 2]);

  settings["chat.model"] = "a";
  await complete("chat");
  expect([tiers(), machine.processes.length]).toEqual([{ a: "resident", b: "resident" }, 2]);

  // The old model must have gone before the new one starts.
  machine.enginesMax = 2;
  settings["third.model"] = "c";
  await complete("third");
  expect(tiers()).toEqual({ a: "resident", c: "resident" });
});

test("a mistyped setting does not reload a model that two roles share", async () => {
  const { complete, roles, settings, machine } = createPool({ completion: "a", chat: "a" });
  await complete("completion");
  settings["completion.model"] = "mistyped";
  roles.follow(settings);
  await complete("chat");
  expect(machine.processes).toHaveLength(1);
});

test("a key does not wait for a load that another role has given up", async () => {
  const { acquire, complete, roles, settings, machine, tiers } = createPool({ completion: "a", chat: "b" });
  const [loading, proceed] = [deferred(), deferred()];
  machine.before = () => {
    machine.before = () => {};
    loading.resolve();
    return proceed.promise;
  };
  const givenUp = acquire("chat").then((hold) => hold[Symbol.dispose]());
  await loading.promise;
  settings["chat.model"] = "c";
  roles.follow(settings);
  await complete("completion");

  proceed.resolve();
  await Promise.all([givenUp, complete("chat")]);
  expect(tiers()).toEqual({ a: "resident", c: "resident" });
});

test("the loaded models divide the host budget equally", async () => {
  const { complete, hostShares } = createPool(THREE);
  const shares = [];
  for (const role of Object.keys(THREE)) {
    await complete(role);
    shares.push(hostShares.get("a")(600e6));
  }
  expect(shares).toEqual([600e6, 300e6, 200e6]);
});
