import { join } from "node:path";
import { expect, test } from "vitest";
import { TINY } from "../../scripts/lib/architectures";
import { residentBytes } from "../../scripts/lib/machine";
import { seeded } from "../../scripts/lib/random";
import { bundledVocabulary, cutVocabulary, writeRandomModel } from "../../scripts/lib/random-model";
import { Sandbox } from "../../scripts/lib/sandbox";
import { totalOf } from "../../service/base/bytes";
import { sampleSource } from "../support/editing";
import { modelFolder, onCpu, SHORT_VOCABULARY } from "../support/models";
import { needSoftwareVulkan } from "../support/needs";
import { isAlive } from "../support/processes";

const source = `${sampleSource(seeded(1), 3)}total = item`;

test("on Vulkan, sleep frees every device buffer and waking restores the prompt", async (context) => {
  const env = needSoftwareVulkan(context);
  const shape = { ...TINY, layers: 4, width: 256, heads: 4, kvHeads: 4, feedForward: 1024 };
  const vocabulary = cutVocabulary(await bundledVocabulary("starcoder"), SHORT_VOCABULARY);
  const model = await writeRandomModel(join(modelFolder, "wide.gguf"), { architecture: "dense", shape, vocabulary });
  const settings = { ...onCpu(), "completion.model": model, "completion.maxTokens": 4, "engine.backend": "auto" };

  const typeOn = async (document) => {
    await document.type("q");
    const answer = await document.complete();
    expect(answer.report.tokensGenerated).toBeGreaterThan(0);
    return answer;
  };
  await using sandbox = new Sandbox(settings, env);
  const client = await sandbox.connect();
  const document = await client.open("a.py", source);
  const first = await document.complete();
  const awake = await client.status();
  expect(awake).toMatchObject({ tier: "resident", backend: "vulkan" });
  expect(Math.min(...Object.values(awake.deviceBytes))).toBeGreaterThan(0);

  const residentBefore = residentBytes(awake.enginePid);
  expect((await sandbox.cli("sleep")).code).toBe(0);
  const asleep = await client.status();
  expect(asleep).toMatchObject({ tier: "evicted", deviceBytes: { weights: 0, kv: 0, compute: 0 } });
  expect(asleep.hostBytes.state).toBeGreaterThan(0);
  expect(residentBefore - residentBytes(awake.enginePid)).toBeGreaterThan(0.8 * totalOf(awake.deviceBytes));

  expect((await sandbox.cli("wake")).code).toBe(0);
  expect(await client.status()).toMatchObject({ enginePid: awake.enginePid, deviceBytes: awake.deviceBytes });
  const again = await document.complete();
  expect(first.items).toHaveLength(1);
  expect(again.items).toEqual(first.items);
  expect(again.report.promptTokensComputed).toBeLessThanOrEqual(2);

  // A repeat may be answered from memory. A new key needs the restored weights and KV.
  const afterSleep = await typeOn(document);
  await sandbox.cli("stop");
  const unslept = await (await sandbox.connect()).open("a.py", source);
  await unslept.complete();
  const withoutSleep = await typeOn(unslept);
  expect(afterSleep.items).toEqual(withoutSleep.items);
  expect(withoutSleep.report.promptTokensComputed).toBeLessThanOrEqual(2);
  // Sleep drops the kept logits, so the prompt's last token is computed again for them.
  expect(afterSleep.report.promptTokensComputed).toBeLessThanOrEqual(withoutSleep.report.promptTokensComputed + 1);
});

test("an idle engine is evicted and then released, however often status is polled", async () => {
  await using sandbox = new Sandbox(onCpu());
  const client = await sandbox.connect();
  const document = await client.open("a.py", source);
  await document.complete();
  const { enginePid } = await client.status();

  sandbox.configure({ "idle.evictSeconds": 0.3 });
  await expect.poll(() => client.status()).toMatchObject({ tier: "evicted", state: "asleep", enginePid });
  await document.type("q");
  expect((await document.complete()).report.promptTokensComputed).toBeLessThanOrEqual(2);

  sandbox.configure({ "idle.releaseSeconds": 0.6 });
  await expect.poll(() => client.status()).toMatchObject({ tier: "released", state: "asleep", enginePid: null });
  await expect.poll(() => isAlive(enginePid)).toBe(false);
});
