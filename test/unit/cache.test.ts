import { expect, test } from "vitest";
import { Shared } from "../../service/cache/shared";
import { occupyLargestContext } from "../../service/engine/pool-size";
import { FakeEngine } from "../support/fake-engine";
import { createWorld } from "../support/world";

const prompt = (first, length) => Array.from({ length }, (_, index) => first * 1000 + index);
const usedBlocks = ({ allocator }) => allocator.totalBlocks - allocator.freeBlocks;

test("a value is released with its last hold, and a second dispose does nothing", () => {
  const released = [];
  const first = Shared.own("value", (value) => released.push(value));
  const second = first.share();
  first[Symbol.dispose]();
  first[Symbol.dispose]();
  expect([released, second.value]).toEqual([[], "value"]);
  second[Symbol.dispose]();
  expect(released).toEqual(["value"]);
  expect(() => second.value).toThrow(/disposed/);
});

test("a common prefix is computed once, and its blocks are counted once", async () => {
  const { ask, cache } = createWorld();
  await ask("a", [...prompt(1, 64), 1], { count: 1 });
  expect(await ask("b", [...prompt(1, 64), 2], { count: 1 })).toMatchObject({ promptTokensComputed: 1 });
  expect(usedBlocks(cache)).toBe(8 + 1 + 1);
  expect(await ask("a", [...prompt(1, 64), 1])).toMatchObject({ promptTokensComputed: 1 });
});

test.each(["dense", "hybrid"])("the least recently used %s sequence spills, and comes back by copy", async (kind) => {
  const { ask, cache } = createWorld({ kind, blocks: 18 });
  for (const first of [1, 2, 1, 3]) await ask(`o${first}`, prompt(first, 60));
  expect(["o1", "o2", "o3"].map((owner) => cache.index.get(owner).sequence.isOnDevice)).toEqual([true, false, true]);
  expect(await ask("o2", prompt(2, 60))).toMatchObject({ promptTokensComputed: 1 });
});

test("a block that is already on the host is not copied again", async () => {
  const { ask, cache, engine } = createWorld();
  await ask("a", prompt(1, 60));
  await cache.spillAll();
  expect(engine.saves.splice(0)).toHaveLength(8);
  await ask("a", prompt(1, 61));
  await cache.spillAll();
  expect(engine.saves).toMatchObject([{ from: 56 }]);
});

test("where idle sequences slow the device, they spill at once", async () => {
  const { ask, cache } = createWorld({ spillsEarly: true });
  for (const first of [1, 2]) await ask(`o${first}`, prompt(first, 30));
  expect(usedBlocks(cache)).toBe(4);
});

test("a full host forgets the least recently used first", async () => {
  const { ask } = createWorld({ slots: 1, hostBytes: 2500 });
  for (const first of [1, 2, 3, 4, 5]) await ask(`o${first}`, prompt(first, 31));
  expect(await ask("o4", prompt(4, 31))).toMatchObject({ promptTokensComputed: 1 });
  expect(await ask("o1", prompt(1, 31))).toMatchObject({ promptTokensReused: 0 });
});

test("checkpoints fall a step apart and where the prompt ends, and survive sleep", async () => {
  const { ask, cache, engine } = createWorld({ kind: "hybrid" });
  await ask("a", prompt(1, 60));
  expect(cache.index.get("a").sequence.checkpoints.positions).toEqual([16, 32, 48, 59]);
  await cache.spillAll();
  await engine.vacate();
  await engine.occupy();
  expect(await ask("a", [...prompt(1, 40), 7])).toMatchObject({ promptTokensReused: 32 });
});

test("steady typing takes every checkpoint's buffer from the pool", async () => {
  const { ask, counters } = createWorld({ kind: "recurrent", checkpoints: { stepTokens: 256, countMax: 32 } });
  for (let length = 10; length < 30; length++) await ask("a", prompt(1, length));
  const warm = { ...counters };
  for (let length = 30; length < 130; length++) await ask("a", prompt(1, length));
  expect(counters.stateBuffersAllocated).toBe(warm.stateBuffersAllocated);
  expect(counters.stateBuffersRecycled - warm.stateBuffersRecycled).toBe(100);
});

test("invalidated checkpoints go to the pool, which sleep trims", async () => {
  const { ask, cache } = createWorld({ kind: "hybrid" });
  await ask("a", prompt(1, 200));
  await ask("a", prompt(2, 5));
  expect(cache.host.spare).toHaveLength(12);
  await cache.spillAll();
  expect(cache.host.spare).toHaveLength(2);
});

test.each([
  [1e9, 8192],
  [90_000, 5120],
  [0, 512],
])("with %d bytes free after the warm-up, the pool has %d tokens", async (free, tokens) => {
  // 10 bytes a cell and 8 of mask: 95 % of 90,000 pays for 4,750 beyond the first 512, rounded down to 256s.
  const context = await occupyLargestContext(
    new FakeEngine(),
    "hybrid",
    { tokens: 8192, stepTokens: 2 },
    async () => free,
  );
  expect(context.tokens).toBe(tokens);
});
