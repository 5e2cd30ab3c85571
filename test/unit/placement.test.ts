import { describe, expect, test } from "vitest";
import { TimeLeft } from "../../service/cli/models/progress";
import { budgetOf, concessionsOf, machineMemoryBytes, place } from "../../service/engine/placement";
import { adviseOn } from "../../service/models/advice";

const GIB = 2 ** 30;
const LAYERS = 20;
const card = (freeGiB, more) => ({
  name: "Vulkan0",
  description: "Big Card",
  busId: "0000:01:00.0",
  integrated: false,
  freeBytes: freeGiB * GIB,
  totalBytes: 24 * GIB,
  ...more,
});
const second = (freeGiB) => card(freeGiB, { name: "Vulkan1", description: "Other Card", busId: "0000:02:00.0" });
const target = {
  device: "",
  threads: 1,
  contextTokens: 8192,
  kvType: "auto",
  gpuLayers: -1,
  gpuBytes: 0,
  splitsAcrossGpus: false,
};

/** 4 GiB of weights, and 2 GiB of 16-bit KV for 8,192 tokens, spread evenly over layers and cards. */
async function estimator({ devices, layers }, { tokens, kvType }) {
  const need = (share) => ({
    weights: 4 * GIB * share,
    kv: (tokens / 4096) * (kvType === "f16" ? 1 : 0.5) * GIB * share,
    compute: 0,
  });
  const onCards = layers < 0 ? 1 : layers / LAYERS;
  return {
    kind: "dense",
    layers: LAYERS,
    expertLayers: [],
    devices: devices.map(() => need(onCards / devices.length)),
    host: need(1 - onCards),
  };
}
const placeOn = (cards, changes, earlier, budget) =>
  place({ ...target, ...changes }, { listDevices: async () => cards, estimator, budget }, earlier);
const summaryOf = ({ devices, layers, context }) => [devices.length, layers, context.tokens, context.kvType];

test.each([
  ["ample room", [card(8), second(8)], [1, -1, 8192, "f16"]],
  ["the last twentieth is kept free", [card(6.1)], [1, -1, 8192, "q8_0"]],
  ["context goes next", [card(4.8)], [1, -1, 4096, "q8_0"]],
  ["then a second card is used", [card(4), second(4)], [2, -1, 8192, "f16"]],
  ["layers go last", [card(2.3)], [1, 10, 2048, "q8_0"]],
  [
    "an integrated GPU is no second card",
    [card(2.3), card(9, { name: "Vulkan1", integrated: true })],
    [1, 10, 2048, "q8_0"],
  ],
])("%s", async (_, cards, expected) => {
  expect(summaryOf(await placeOn(cards))).toEqual(expected);
});

test("waking into less room keeps the context that the state needs, and more room brings the layers back", async () => {
  const cramped = await placeOn([card(3.2)], {}, await placeOn([card(8)]));
  expect(summaryOf(cramped)).toEqual([1, 10, 8192, "f16"]);
  expect(summaryOf(await placeOn([card(8)], {}, cramped))).toEqual([1, -1, 8192, "f16"]);
});

test("what the user fixed is not traded away", async () => {
  expect(summaryOf(await placeOn([card(5.4)], { kvType: "f16" }))).toEqual([1, -1, 4096, "f16"]);
  await expect(placeOn([card(2)], { gpuLayers: 18 })).rejects.toMatchObject({ code: "memory-short" });
});

test.each(["other card", "0000:02:00.0"])("%s names the same card in any order", async (device) => {
  for (const cards of [
    [card(8), second(8)],
    [second(8), card(8)],
  ]) {
    expect((await placeOn(cards, { device })).devices).toEqual([second(8)]);
  }
});

test("on shared memory the budget is a third, and moving layers to the CPU saves none of it", async () => {
  const shared = [card(20, { integrated: true })];
  expect(budgetOf(target, shared)).toBeCloseTo(machineMemoryBytes() / 3);
  await expect(placeOn(shared, { gpuBytes: 3 * GIB })).rejects.toMatchObject({ code: "over-budget" });
});

test.each([
  [true, [1, -1, 8192, "f16"]],
  [false, [1, 10, 2048, "q8_0"]],
])("another model is evicted before anything is given up, if it is idle (%s)", async (isIdle, expected) => {
  let held = 5.8 * GIB;
  const budget = {
    heldByOthers: () => held,
    promisedToOthers: () => 0,
    evictIdleModel: async () => isIdle && held > (held = 0),
    reserve() {},
  };
  expect(summaryOf(await placeOn([card(20)], { gpuBytes: 8 * GIB }, undefined, budget))).toEqual(expected);
});

describe("a mixture of experts", () => {
  /** The first two layers have none, and the last is the output layer. */
  const expertLayers = Array.from({ length: LAYERS - 3 }, (_, index) => index + 2);

  /** The model above, with 1 GiB of experts in each of those layers. Each card takes a run of layers. */
  async function withExperts(offload, context) {
    const { devices, host } = await estimator(offload, context);
    const first = offload.layers < 0 ? 0 : LAYERS - offload.layers;
    for (const layer of expertLayers) {
      const isOnHost = layer < first || offload.hostExperts?.includes(layer);
      (isOnHost ? host : devices[Math.floor(((layer - first) * devices.length) / (LAYERS - first))]).weights += GIB;
    }
    return { kind: "dense", layers: LAYERS, expertLayers, devices, host };
  }
  const placeMixture = (cards, changes, earlier) =>
    place({ ...target, ...changes }, { listDevices: async () => cards, estimator: withExperts }, earlier);
  const withHostExperts = (fit) => [...summaryOf(fit), fit.hostExperts?.length ?? 0];

  test.each([
    ["stays whole where it fits", [card(24.5)], [1, -1, 8192, "f16", 0]],
    ["gives up KV precision first", [card(23.5)], [1, -1, 8192, "q8_0", 0]],
    ["gives up one layer's experts before any context", [card(23)], [1, -1, 8192, "q8_0", 1]],
    ["gives up no more experts than it must", [card(8.5)], [1, -1, 8192, "q8_0", 14]],
    ["gives up the experts of each card alike", [card(8.5), second(8.5)], [2, -1, 8192, "q8_0", 8]],
    ["gives up context once all experts are on the host", [card(4.8)], [1, -1, 4096, "q8_0", 17]],
    ["gives up layers last", [card(2.3)], [1, 10, 2048, "q8_0", 17]],
    [
      "keeps its experts where GPU and CPU share their memory",
      [card(22.5, { integrated: true })],
      [1, -1, 2048, "q8_0", 0],
    ],
  ])("%s", async (_, cards, expected) => {
    expect(withHostExperts(await placeMixture(cards, { gpuBytes: 64 * GIB }))).toEqual(expected);
  });

  test("gives up experts on waking into less room, and takes them back with more", async () => {
    const cramped = await placeMixture([card(8.5)], {}, await placeMixture([card(24.5)]));
    expect(withHostExperts(cramped)).toEqual([1, -1, 8192, "f16", 15]);
    expect(withHostExperts(await placeMixture([card(24.5)], {}, cramped))).toEqual([1, -1, 8192, "f16", 0]);
  });

  test("keeps the experts of layers that the user has put on the card", async () => {
    await expect(placeMixture([card(8.5)], { gpuLayers: 18 })).rejects.toMatchObject({ code: "memory-short" });
  });

  test("says how many experts moved, and when the host is too small for them", async () => {
    const fit = await placeMixture([card(8.5)], { kvType: "f16" });
    const wordsFor = (weights) =>
      concessionsOf(target, fit.context, { ...fit, estimate: { ...fit.estimate, host: { weights } } });
    expect(wordsFor(GIB)).toEqual(["the experts of 15 of 17 layers in host memory"]);
    expect(wordsFor(2 * machineMemoryBytes())[0]).toMatch(/read from the disk/);
  });
});

test.each([
  [undefined, "qwen2.5-coder-0.5b", "qwen2.5-coder-1.5b-instruct", "sweep-next-edit-0.5b"],
  [card(1, { integrated: true }), "qwen2.5-coder-0.5b", "qwen2.5-coder-1.5b-instruct", "sweep-next-edit-0.5b"],
  [card(1, { totalBytes: 3.8 * GIB }), "qwen2.5-coder-1.5b", "qwen3.5-2b", "sweep-next-edit-0.5b"],
  [card(1, { totalBytes: 7.7 * GIB }), "qwen2.5-coder-1.5b", "qwen3.5-4b", "sweep-next-edit-1.5b"],
  [card(1, { totalBytes: 15.6 * GIB }), "qwen2.5-coder-7b", "qwen3.5-9b", "sweep-next-edit-1.5b"],
  [card(1, { totalBytes: 23.6 * GIB }), "qwen2.5-coder-7b", "qwen3.8-27b", "sweep-next-edit-1.5b"],
])("the recommendation follows the card (%#)", (card, completion, chat, nextEdit) => {
  expect(adviseOn({ card, budgetBytes: Infinity, memoryBytes: 16 * GIB }).recommended).toEqual({
    completion,
    chat,
    nextEdit,
  });
});

test("the time left follows the recent rate, and does not count what was resumed", () => {
  const timeLeft = new TimeLeft();
  const at = (seconds, bytes) => timeLeft.after({ bytes, totalBytes: 10_000 }, 1000 * seconds);
  expect([at(0, 5000), at(1, 5100)]).toEqual([null, 49]);
  for (let seconds = 2; seconds < 30; seconds++) at(seconds, 5100 + 10 * seconds);
  expect(at(30, 5400)).toBe(460);
});
