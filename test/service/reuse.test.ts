import { expect, onTestFinished, test, vi } from "vitest";
import { seeded } from "../../scripts/lib/random";
import { HealedGeneration } from "../../service/completion/healed-generation";
import { zeroCounters } from "../../service/server/status";
import { createWorkload } from "../../service/server/workload";
import { requestAt } from "../support/cursor";
import { editingRun, sampleSource } from "../support/editing";
import { never } from "../support/fake-engine";
import { modelPath } from "../support/models";
import { needStarter } from "../support/needs";
import { coldLogits, logitDistance, startEngine } from "../support/real-engine";

// Batches of other sizes round differently. Thirty quantised layers do so more than two plain ones.
const TOLERANCE = { random: 0.03, starter: 0.12 };

/** Replays a seeded run, and compares each request's last logits with those of a second, cold engine. */
async function checkRun({ model, layout, seed, keys, lines, tolerance }) {
  const [warm, cold] = [await startEngine(modelPath(model)), await startEngine(modelPath(model))];
  const counters = zeroCounters();
  const workload = createWorkload(warm, counters);
  // What the last step was meant to compute, taken from the request's side of the cache.
  let intended;
  const propose = HealedGeneration.prototype.propose;
  const spy = vi.spyOn(HealedGeneration.prototype, "propose").mockImplementation(function (limit) {
    const proposal = propose.call(this, limit);
    intended = [...this.tokens, ...proposal.guesses];
    return proposal;
  });
  onTestFinished(() => spy.mockRestore());

  const random = seeded(seed);
  const run = editingRun(random, sampleSource(random, lines));
  const distances = [];
  const controls = [];
  for (let key = 0; key < keys; key++) {
    if (random.chance(0.1)) {
      await workload.moveToHost();
      await warm.engine.vacate();
      await warm.engine.occupy(warm.context);
      await workload.moveToDevice();
    }
    intended = undefined;
    const settings = { "completion.layout": layout, "completion.maxTokens": random.int(1, 4) };
    await workload.completer.complete(requestAt(run.next().value, settings), never);
    if (!intended || key % 4 !== 0) continue;

    const logits = await warm.engine.lastLogits();
    distances.push(logitDistance(logits, await coldLogits(cold, intended)));
    // The control: the same tokens and the same last one, with the two halves of the context swapped.
    const half = intended.length >> 1;
    const wrong = [...intended.slice(half, -1), ...intended.slice(0, half), intended.at(-1)];
    if (controls.length < 4) controls.push(logitDistance(logits, await coldLogits(cold, wrong)));
  }

  expect(distances.length).toBeGreaterThan(keys / 8);
  expect(Math.max(...distances)).toBeLessThan(tolerance);
  expect(Math.min(...controls)).toBeGreaterThan(tolerance);
  return counters;
}

test.each(["anchored", "classic", "plain"])("reused logits match cold ones in the %s layout", async (layout) => {
  const counters = await checkRun({
    model: "dense",
    layout,
    seed: 1,
    keys: 160,
    lines: 120,
    tolerance: TOLERANCE.random,
  });
  expect(counters.promptTokensReused).toBeGreaterThan(counters.promptTokensComputed);
});

test.each(["sliding-window", "hybrid", "recurrent"])("reused logits match cold ones on a %s model", async (model) => {
  await checkRun({ model, layout: "anchored", seed: 2, keys: 60, lines: 30, tolerance: TOLERANCE.random });
});

test("reused logits match cold ones on real weights", async (context) => {
  needStarter(context);
  await checkRun({ model: "starter", layout: "plain", seed: 3, keys: 28, lines: 20, tolerance: TOLERANCE.starter });
});
