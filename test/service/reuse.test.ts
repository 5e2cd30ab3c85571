import { expect, onTestFinished, test, vi } from "vitest";
import { seeded } from "../../scripts/lib/random";
import { completerOn } from "../../scripts/lib/single-model";
import { zeroCounters } from "../../service/app/status";
import { HealedGeneration } from "../../service/backends/local/healed-generation";
import { createLoadedModel } from "../../service/backends/local/loaded-model";
import { systemClock } from "../../service/base/clock";
import { RestartableEngine } from "../../service/engine/restartable-engine";
import { requestAt } from "../support/cursor";
import { editingRun, sampleSource } from "../support/editing";
import { CACHE_SETTINGS, never } from "../support/fake-engine";
import { withShortVocabulary, modelPath } from "../support/models";
import { needSoftwareVulkan, needStarter } from "../support/needs";
import { coldLogits, logitDistance, startEngine } from "../support/real-engine";

// Batches of other sizes round differently. Thirty quantised layers do so more than two plain ones.
const TOLERANCE = { random: 0.03, starter: 0.12 };

/**
 * Types, deletes and jumps in several files, two of which start alike, with too little room for them all and
 * with sleeps between. Each request's last logits are compared with those of a second, cold engine.
 */
async function checkRun({ model, layout = "anchored", seed = 1, keys = 160, lines = 100, backend = "cpu" }) {
  const tolerance = model === "starter" ? TOLERANCE.starter : TOLERANCE.random;
  const warm = await startEngine(modelPath(model), { contextTokens: 2304, backend });
  const cold = await startEngine(modelPath(model));
  const counters = zeroCounters();
  // What the last step was meant to compute, taken from the request's side of the cache.
  let intended;
  const step = async (feeds, run) => {
    const picks = await warm.engine.step(feeds, run);
    if (run) intended.push(...picks[0].slice(0, -1).map(({ token }) => token));
    return picks;
  };
  const loaded = createLoadedModel(
    new RestartableEngine({ ...warm, engine: Object.setPrototypeOf({ step }, warm.engine) }),
    { cache: CACHE_SETTINGS, speculates: false },
    { counters, clock: systemClock },
  );
  const completer = completerOn(loaded);
  const propose = HealedGeneration.prototype.propose;
  const spy = vi.spyOn(HealedGeneration.prototype, "propose").mockImplementation(function (limit) {
    const proposal = propose.call(this, limit);
    intended = [...this.tokens, ...proposal.guesses];
    return proposal;
  });
  onTestFinished(() => spy.mockRestore());

  const random = seeded(seed);
  const files = [1, 1, 2, 3, 4].map((twin) => editingRun(seeded(seed + twin), sampleSource(seeded(twin), lines)));
  const distances = [];
  const controls = [];
  let file = 0;
  for (let key = 0; key < keys; key++) {
    const sleeps = random.chance(0.06);
    const switches = random.chance(0.15);
    if (sleeps) {
      await loaded.moveToHost();
      await warm.engine.vacate();
      await warm.engine.occupy(warm.context);
    }
    if (switches) file = random.int(0, files.length - 1);
    intended = undefined;
    const settings = { "completion.layout": layout, "completion.maxTokens": random.int(1, 4) };
    await completer.complete(
      requestAt(files[file].next().value, settings, { uri: `file:///${file}.py`, isManual: true }),
      never,
    );
    if (!intended || !(sleeps || switches || key % 4 === 0)) continue;

    const logits = await warm.engine.lastLogits();
    distances.push(logitDistance(logits, await coldLogits(cold, intended)));
    // The control: the same tokens and the same last one, with the two halves of the context swapped.
    const half = intended.length >> 1;
    const wrong = [...intended.slice(half, -1), ...intended.slice(0, half), intended.at(-1)];
    if (controls.length < 3) controls.push(logitDistance(logits, await coldLogits(cold, wrong)));
  }

  expect(distances.length).toBeGreaterThan(keys / 8);
  expect(Math.max(...distances)).toBeLessThan(tolerance);
  expect(Math.min(...controls)).toBeGreaterThan(tolerance);
  expect(counters.promptTokensReused).toBeGreaterThan(counters.promptTokensComputed);
  expect((await warm.engine.memoryUse()).hostBytes.state).toBe(loaded.cache.host.bytes);
}

const KINDS = ["dense", "sliding-window", "hybrid", "recurrent"];

test.each(KINDS)("reused logits match cold ones on a %s model", (model) =>
  checkRun({ model: withShortVocabulary(model) }),
);

test.each(["classic", "plain"])("reused logits match cold ones in the %s layout", async (layout) => {
  for (const model of ["dense", "hybrid"]) {
    await checkRun({ model: withShortVocabulary(model), layout, seed: 2, keys: 70 });
    vi.restoreAllMocks();
  }
});

test("reused logits match cold ones on real weights", async (context) => {
  needStarter(context);
  await checkRun({ model: "starter", layout: "plain", seed: 3, keys: 24, lines: 16 });
});

test.for(["dense", "hybrid"])(
  "reused logits on the Vulkan device match cold ones on a %s model",
  async (model, context) => {
    for (const [name, value] of Object.entries(needSoftwareVulkan(context))) vi.stubEnv(name, value);
    onTestFinished(() => vi.unstubAllEnvs());
    await checkRun({ model: withShortVocabulary(model), backend: "vulkan", seed: 3, keys: 24, lines: 16 });
  },
);
