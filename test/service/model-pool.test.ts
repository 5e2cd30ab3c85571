import { readFileSync } from "node:fs";
import { expect, onTestFinished, test, vi } from "vitest";
import { BUILT_WORKER } from "../../scripts/lib/bare-engine";
import { Sandbox } from "../../scripts/lib/sandbox";
import { completerOn } from "../../scripts/lib/single-model";
import { Configuration } from "../../service/app/configuration";
import { zeroCounters } from "../../service/app/status";
import { createLoadedModel } from "../../service/backends/local/loaded-model";
import { totalOf } from "../../service/base/bytes";
import { systemClock as clock } from "../../service/base/clock";
import { budgetedBytes } from "../../service/engine/fit";
import { launchEngine, planLaunch } from "../../service/engine/launch";
import { Activity } from "../../service/residency/activity";
import { ModelPool } from "../../service/residency/model-pool";
import { requestAt } from "../support/cursor";
import { never } from "../support/fake-engine";
import { modelPath, onCpu, withShortVocabulary } from "../support/models";
import { needSoftwareVulkan } from "../support/needs";

test("three real engines take turns in a budget for two, and an evicted one comes back with its prompt", async (context) => {
  for (const [name, value] of Object.entries(needSoftwareVulkan(context))) vi.stubEnv(name, value);
  onTestFinished(() => void vi.unstubAllEnvs());
  await using sandbox = new Sandbox({ ...onCpu(), "engine.backend": "vulkan" });
  const configuration = new Configuration(sandbox.home);
  const { settings } = configuration.file.read();
  const weights = readFileSync(modelPath(withShortVocabulary("dense")));
  const targets = ["a", "b", "c"].map((name) =>
    configuration.targetOf({ ...settings, "completion.model": sandbox.writeFile(`${name}.gguf`, weights) }),
  );
  const gpuBytes = 2.5 * budgetedBytes(await planLaunch(targets[0], BUILT_WORKER));
  for (const target of targets) target.gpuBytes = gpuBytes;

  const machine = {
    clock,
    launch: (request) => launchEngine(request, BUILT_WORKER),
    readCards: async () => [],
    availableHostBytes: () => 0,
  };
  const pool = new ModelPool({
    machine,
    activity: new Activity(clock, async () => false),
    createModel: (engine, target, hostShare) =>
      createLoadedModel(engine, target, { counters: zeroCounters(), clock }, hostShare),
    onChange: () => {},
  });
  onTestFinished(() => pool.halt());
  const request = requestAt("import os\nimport sys\ntotal = ▮", {
    "completion.maxTokens": 1,
    "completion.layout": "plain",
  });
  const complete = async (target) => {
    using hold = await pool.residencyOf(target).acquire(target);
    // The warm-up that follows a request would only compile shaders.
    hold.model.warmUp = async () => {};
    expect(pool.all.reduce((sum, { state }) => sum + totalOf(state.memory.deviceBytes), 0)).toBeLessThan(gpuBytes);
    return await completerOn(hold.model).complete(request, never);
  };
  const tiers = () => pool.all.map(({ state }) => state.tier);

  const first = await complete(targets[0]);
  await complete(targets[1]);
  await complete(targets[2]);
  expect(tiers()).toEqual(["evicted", "resident", "resident"]);
  const again = await complete(targets[0]);
  expect(tiers()).toEqual(["resident", "evicted", "resident"]);
  expect([again.items, again.usage.promptTokensComputed]).toEqual([
    first.items,
    expect.toSatisfy((count) => count < 3),
  ]);
  expect(first.usage.promptTokensComputed).toBeGreaterThan(5);
});
