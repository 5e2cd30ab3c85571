// The GPU kit's checks, on the CPU and on the software Vulkan device.
import { copyFileSync, rmSync, statSync, truncateSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { checkCycles, checkRaces, checkTiers, checkYield } from "../../bench/gpu-kit/checks";
import { Session } from "../../bench/gpu-kit/session";
import { ARCHITECTURES, TINY } from "../../scripts/lib/architectures";
import { bundledVocabulary, cutVocabulary, writeRandomModel } from "../../scripts/lib/random-model";
import { withShortVocabulary, modelFolder, modelPath, onCpu, SHORT_VOCABULARY } from "../support/models";
import { needSoftwareVulkan } from "../support/needs";

const cpu = (model) => ({ settings: { ...onCpu(withShortVocabulary(model)), "completion.maxTokens": 4 } });
const vulkan = (context, model, settings = {}, env = {}) => ({
  settings: { ...cpu(model).settings, "engine.backend": "vulkan", ...settings },
  env: { ...needSoftwareVulkan(context), ...env },
});

describe("on the CPU", () => {
  test.each(Object.keys(ARCHITECTURES))("a %s model wakes from every tier as if it had not slept", async (kind) => {
    expect(await checkTiers(cpu(kind))).toMatch(/on CPU/);
  });

  test("sleep, keys, cancellations and polls do not trip over each other", async () => {
    expect(await checkRaces(cpu("hybrid"))).toMatch(/^one load/);
  });
});

describe("on Vulkan", () => {
  test.for([
    ["a dense model", "dense", {}],
    ["a hybrid model with a host copy", "hybrid", { "idle.keepWeightsInRam": "always" }],
    ["a model partly on the CPU", "dense", { "engine.gpuLayers": 2 }],
  ])("%s wakes from every tier as if it had not slept", async ([, model, settings], context) => {
    expect(await checkTiers(vulkan(context, model, settings))).toMatch(/on llvmpipe/);
  });

  test("a model split over two devices wakes from every tier", async (context) => {
    const rig = vulkan(context, "dense", { "engine.splitAcrossGpus": true }, { GGML_VK_VISIBLE_DEVICES: "0,0" });
    expect(await checkTiers(rig)).toMatch(/llvmpipe.* and llvmpipe/);
  });

  test("a lease leaves no GPU library loaded, and state follows to the CPU and back", async (context) => {
    expect(await checkYield(vulkan(context, "dense"))).toMatch(/on the CPU and back/);
  });

  test("100 cycles leak nothing", async (context) => {
    expect(await checkCycles(vulkan(context, "dense"), "evicted")).toMatch(/descriptors 0.0 %/);
  });

  test("a host copy is counted, and only when it is wanted", async (context) => {
    await using session = await Session.open(vulkan(context, "dense", { "idle.keepWeightsInRam": "always" }));
    const awake = await session.client.wake();
    const copied = (await session.client.sleep("evicted")).hostBytes.weights - awake.hostBytes.weights;
    expect(copied / awake.deviceBytes.weights).toBeCloseTo(1, 1);
    session.sandbox.configure({ "idle.keepWeightsInRam": "never" });
    await session.client.wake();
    expect((await session.client.sleep("evicted")).hostBytes.weights).toBe(awake.hostBytes.weights);
  });

  test.for(["evicted", "released"])(
    "a model that changes while %s is reported, and gets no old state",
    async (tier, context) => {
      const original = modelPath(withShortVocabulary("dense"));
      const path = join(modelFolder, `changing-${tier}.gguf`);
      copyFileSync(original, path);
      await using session = await Session.open(vulkan(context, "dense", { "completion.model": path }));
      const changeInSleep = async (change) => {
        await session.client.sleep(tier);
        await change();
        return session.press("");
      };
      await session.press("");

      const vocabulary = cutVocabulary(await bundledVocabulary("starcoder"), SHORT_VOCABULARY);
      const other = { architecture: "dense", shape: TINY, vocabulary, seed: 2 };
      expect(await changeInSleep(() => writeRandomModel(path, other))).toMatchObject({ promptTokensReused: 0 });
      expect((await session.client.status()).warnings).toEqual([expect.stringContaining("changed on disk")]);
      await expect(changeInSleep(() => truncateSync(path, statSync(path).size >> 1))).rejects.toThrow(
        /cut short.*Download it again/,
      );
      await expect(changeInSleep(() => rmSync(path))).rejects.toThrow(/does not exist/);
      expect(await changeInSleep(() => copyFileSync(original, path))).toMatchObject({
        promptTokensReused: 0,
      });
    },
  );
});
