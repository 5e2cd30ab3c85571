import { setImmediate as settle } from "node:timers/promises";
import { expect, test } from "vitest";
import { seeded } from "../../scripts/lib/random";
import { SLEEP_TIERS } from "../../service/protocol/tiers";
import { CACHE_SETTINGS } from "../support/fake-engine";
import { coded, createService, FakeMachine, GIB } from "../support/fake-machine";
import { assertInvariants } from "../support/world";

const SEEDS = 12;
const ACTIONS = 150;
/** Each file is typed on one line, so that its prompt does not depend on the order of the keys. */
const TEXTS = [0, 1, 2].flatMap((file) =>
  ["", "7", "73", "739", "7 user"].map((typed) => ({
    name: `${file}.py`,
    text: `${`total_${file} = add(items, 12)\n`.repeat(2 + 3 * file)}result = ${typed}`,
  })),
);

/** Acts between any two calls to the engine, so that faults land in the middle of every move. */
async function simulate(kind, seed, expected, seen) {
  const random = seeded(seed);
  const machine = new FakeMachine(kind);
  const world = createService({ "idle.keepKvOnGpu": random.chance(0.3) }, machine);
  const { residency, service, clock } = world;
  const pending = new Set();
  const [cancels, leases, faults] = [[], [], []];
  let actions = 0;

  const follow = (promise) => {
    const followed = promise.catch((error) => faults.push(error)).finally(() => pending.delete(followed));
    pending.add(followed);
  };
  const count = (outcome) => (seen[outcome] = (seen[outcome] ?? 0) + 1);

  async function key() {
    const [index, cancel] = [random.int(0, TEXTS.length - 1), new AbortController()];
    cancels.push(cancel);
    try {
      const answer = await world.ask(TEXTS[index].text, { name: TEXTS[index].name, signal: cancel.signal });
      if (!cancel.signal.aborted) expect(answer.suggestion).toBe(expected[index]);
      count(cancel.signal.aborted ? "cancelled" : "served");
    } catch (error) {
      if (!["engine-died", "memory-short"].includes(error.code)) throw error;
      count(error.code);
    }
  }
  async function lend() {
    leases.push(await world.lend());
    expect(machine.onCard).toEqual([]);
    count("lent");
  }
  const moves = [
    ...Array(6).fill(key),
    async () => cancels.at(-random.int(1, 2))?.abort(),
    () => residency.sleep(random.pick(SLEEP_TIERS)),
    () => residency.sleep(random.pick(SLEEP_TIERS)),
    () => world.intend(),
    lend,
    ...Array(2).fill(async () => leases.pop()?.()),
    async () =>
      (machine.programs = random.chance(0.3) ? [{ pid: 7, name: "python", bytes: GIB, isCompute: true }] : []),
    async () => (clock.suspended += random.chance(0.2) ? 60_000 : 0),
    async () => service.status(),
  ];
  const act = () => actions++ < ACTIONS && follow(random.pick(moves)());

  machine.before = async (method, running) => {
    if (leases.length > 0 && running.backend !== "cpu") faults.push(new Error(`${method} on a card that is lent`));
    if (random.chance(0.04)) act();
    if (random.chance(0.1)) await settle();
    if (["launch", "occupy", "restoreWeights"].includes(method) && random.chance(0.12)) throw coded("memory-short");
    if (method !== "launch" && random.chance(0.008)) await running.stop();
  };
  while (actions < ACTIONS) {
    act();
    if (random.chance(0.5)) await clock.advance(random.pick([0, 1000, 31_000, 61_000]));
    if (random.chance(0.5)) await Promise.all(pending);
  }
  // A request that was never answered hangs here.
  while (pending.size > 0) await Promise.all(pending);
  expect(faults, `seed ${seed}`).toEqual([]);

  machine.before = async () => {};
  service.pool.forgetCrashes();
  await world.press();
  const { cache } = residency.state.instance.model;
  const { engine } = residency.state.instance;
  const { fake } = residency.state.running;
  const parked = [...engine.buffers]
    .filter(([, { parked }]) => parked)
    .map(([id, { parked, capacity }]) => [id, { content: parked.content, capacity }]);
  const everywhere = Object.create(fake, { buffers: { value: new Map([...fake.buffers, ...parked]) } });
  assertInvariants({ cache, engine: everywhere, options: { ...CACHE_SETTINGS, slots: 4, blockTokens: 128 } });

  await clock.advance(601_000);
  expect([machine.alive, [...clock.timers], residency.work.size]).toEqual([[], [], 0]);
  const unfreed = machine.parkedStates.reduce((sum, { view }) => sum + view.length, 0);
  expect(unfreed, `seed ${seed}: parked bytes leaked`).toBe(service.status().hostBytes.state);
}

test.each(["dense", "hybrid"])(
  "keys, cancels, sleeps, leases, failed wakes and deaths leave each request answered and nothing leaked (%s)",
  { timeout: 120_000 },
  async (kind) => {
    const expected = [];
    for (const { name, text } of TEXTS) {
      expected.push((await createService({}, new FakeMachine(kind)).ask(text, { name })).suggestion);
    }
    const seen = {};
    for (let seed = 1; seed <= Number(process.env.PILOTLIGHT_SEEDS ?? SEEDS); seed++)
      await simulate(kind, seed, expected, seen);
    expect(Object.keys(seen).sort()).toEqual(["cancelled", "engine-died", "lent", "memory-short", "served"]);
  },
);
