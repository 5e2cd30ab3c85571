// A mixture-of-experts model on the software Vulkan device, with a budget that is too small for it.
import { copyFileSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test, vi } from "vitest";
import { checkExperts } from "../../bench/gpu-kit/experts";
import { MIXTURE } from "../../scripts/lib/architectures";
import { bundledVocabulary, cutVocabulary, writeRandomModel } from "../../scripts/lib/random-model";
import { Sandbox } from "../../scripts/lib/sandbox";
import { guardModelFiles } from "../../service/backends/local/model-guard";
import { totalOf } from "../../service/base/bytes";
import { inspectModel } from "../../service/models/gguf/model-file";
import { SHORT_VOCABULARY } from "../support/models";
import { needSoftwareVulkan } from "../support/needs";
import { startEngine } from "../support/real-engine";

const MIB = 2 ** 20;
const BUDGET_MIB = 22;
const folder = mkdtempSync(join(tmpdir(), "pilotlight-experts-"));
const model = join(folder, "mixture.gguf");

beforeAll(async () => {
  const vocabulary = cutVocabulary(await bundledVocabulary("starcoder"), SHORT_VOCABULARY);
  await writeRandomModel(model, { architecture: "dense", shape: MIXTURE, vocabulary });
});
afterAll(() => rmSync(folder, { recursive: true }));

function useSoftwareVulkan(context) {
  for (const [name, value] of Object.entries(needSoftwareVulkan(context))) vi.stubEnv(name, value);
}

test("it holds under a third of its weights on the card, and has the CPU's logits after every tier", async (context) => {
  useSoftwareVulkan(context);
  expect(await checkExperts(model, "vulkan")).toMatch(/the experts of 5 of 6 layers on the host/);
});

test("the estimate, the status and the budget agree, and the host's experts stay in the file", async (context) => {
  const settings = { "completion.model": model, "engine.backend": "vulkan", "engine.threads": 1 };
  await using sandbox = new Sandbox(
    { ...settings, "engine.contextTokens": 2048, "engine.gpuMemoryMiB": BUDGET_MIB },
    needSoftwareVulkan(context),
  );
  const { fit, estimate } = JSON.parse((await sandbox.cli("models", "show", "--json")).stdout);
  const status = await (await sandbox.connect()).wake();
  expect(fit).toMatch(/^all 7 layers on the GPU but for \d+ MiB of weights on the host, 2048 tokens/);
  expect(status.fit).toBe(fit);
  expect(status.warnings).toEqual(["To fit, mixture has the experts of 4 of 6 layers in host memory."]);
  expect(totalOf(status.deviceBytes)).toBeLessThanOrEqual(BUDGET_MIB * MIB);
  for (const [part, bytes] of Object.entries(status.deviceBytes)) {
    expect(estimate.devices[0][part] / bytes, part).toBeCloseTo(1, 1);
  }
  expect(estimate.host.weights / status.hostBytes.weights).toBeCloseTo(1, 1);
  expect(readFileSync(`/proc/${status.enginePid}/maps`, "utf8")).toContain(model);
});

test("mapped experts are no allocation for Electron to refuse, and a step fails if they are written over", async (context) => {
  useSoftwareVulkan(context);
  const path = join(folder, "copy.gguf");
  copyFileSync(model, path);
  const target = { model: inspectModel(path).file, backend: "vulkan", contextTokens: 2048, gpuBytes: BUDGET_MIB * MIB };
  const { engine, placement } = await guardModelFiles(await startEngine(path, target));
  expect(placement.estimate.host.weights).toBeGreaterThan(20 * MIB);
  expect(placement.estimate.largestAllocation).toBeLessThan(5 * MIB);

  const stepAt = (position) => engine.step([{ sequence: 0, position, tokens: [100], required: [""] }]);
  await stepAt(0);
  writeFileSync(path, readFileSync(model), { flag: "r+" });
  await expect(stepAt(1)).rejects.toThrow(/changed on disk while it was in use/);
});
