// A mixture-of-experts model on the software Vulkan device, with a budget that is too small for it.
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test, vi } from "vitest";
import { checkExperts } from "../../bench/gpu-kit/experts";
import { MIXTURE } from "../../scripts/lib/architectures";
import { BUILT_WORKER } from "../../scripts/lib/bare-engine";
import { bundledVocabulary, cutVocabulary, writeRandomModel } from "../../scripts/lib/random-model";
import { Sandbox } from "../../scripts/lib/sandbox";
import { totalOf } from "../../service/base/bytes";
import { planLaunch } from "../../service/engine/launch";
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

test("the host's experts do not count as an allocation, which Electron limits", async (context) => {
  useSoftwareVulkan(context);
  const { target } = await startEngine(model, { contextTokens: 2048 });
  const { estimate } = await planLaunch({ ...target, backend: "vulkan", gpuBytes: BUDGET_MIB * MIB }, BUILT_WORKER);
  expect(estimate.host.weights).toBeGreaterThan(20 * MIB);
  expect(estimate.largestAllocation).toBeLessThan(5 * MIB);
});
