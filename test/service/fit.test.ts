import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { ARCHITECTURES } from "../../scripts/lib/architectures";
import { Sandbox } from "../../scripts/lib/sandbox";
import { totalOf } from "../../service/base/bytes";
import { LoadModel, UnloadModel } from "../../service/protocol/messages";
import { modelPath, onCpu } from "../support/models";
import { needSoftwareVulkan } from "../support/needs";

const MIB = 2 ** 20;
const onVulkan = (model, more) => ({ ...onCpu(model), "engine.backend": "vulkan", "completion.maxTokens": 2, ...more });
const estimateOf = async (sandbox) =>
  JSON.parse((await sandbox.cli("models", "show", "--json")).stdout).estimate.devices[0];
const load = (client, role) => client.connection.sendRequest(LoadModel, { role });

test.for(Object.keys(ARCHITECTURES))(
  "the estimate for a %s model is within a tenth of what the engine holds",
  async (kind, context) => {
    await using sandbox = new Sandbox(onVulkan(kind), needSoftwareVulkan(context));
    const estimate = await estimateOf(sandbox);
    const { deviceBytes } = await (await sandbox.connect()).wake();
    for (const [part, bytes] of Object.entries(deviceBytes)) {
      expect(Math.abs(estimate[part] - bytes), `${part}: ${estimate[part]} for ${bytes}`).toBeLessThan(0.1 * bytes);
    }
  },
);

test("with less room the context shrinks, doctor says so, and a card is named by what it is", async (context) => {
  await using sandbox = new Sandbox(
    onVulkan("dense-short", { "engine.contextTokens": 32_768 }),
    needSoftwareVulkan(context),
  );
  const budgetMiB = Math.floor((0.7 * totalOf(await estimateOf(sandbox))) / MIB);
  sandbox.configure({ "engine.gpuMemoryMiB": budgetMiB });
  const client = await sandbox.connect();
  const { deviceBytes, backend, device } = await client.wake();
  expect(backend).toBe("vulkan");
  expect(totalOf(deviceBytes)).toBeLessThanOrEqual(budgetMiB * MIB);
  expect((await sandbox.cli("doctor")).stdout).toMatch(/Fit .*to fit, it has a KV cache of only \d+ tokens/);

  sandbox.configure({ "engine.device": "0" });
  expect((await sandbox.cli("wake")).stderr).toContain(`no GPU has that name or bus address`);
  sandbox.configure({ "engine.device": device });
  expect(await client.wake()).toMatchObject({ backend: "vulkan", device });
});

test("when two models do not fit, the idle one goes to the host and comes back with its state", async (context) => {
  await using sandbox = new Sandbox(onVulkan("dense-short"), needSoftwareVulkan(context));
  const chat = sandbox.writeFile("chat.gguf", readFileSync(modelPath("dense-short")));
  sandbox.configure({
    "chat.model": chat,
    "engine.gpuMemoryMiB": Math.ceil((1.5 * totalOf(await estimateOf(sandbox))) / MIB),
  });
  const client = await sandbox.connect();
  const document = await client.open("a.py", "import os\n".repeat(10) + "total = ");
  const first = (await document.complete()).report;

  expect((await load(client, "chat")).roles).toMatchObject({
    completion: { tier: "evicted" },
    chat: { tier: "resident", backend: "vulkan" },
  });
  await document.type("q");
  expect((await document.complete()).report.promptTokensReused).toBeGreaterThanOrEqual(first.promptTokensComputed - 2);
  expect((await client.status()).roles).toMatchObject({
    completion: { tier: "resident", backend: "vulkan" },
    chat: { tier: "evicted" },
  });
});

test("two roles that name one file load it once, and each can be unloaded alone when they differ", async () => {
  await using sandbox = new Sandbox({ ...onCpu(), "chat.model": modelPath("dense-short") });
  const client = await sandbox.connect();
  const { enginePid } = await load(client, "completion");
  expect((await load(client, "chat")).roles).toMatchObject({ completion: { enginePid }, chat: { enginePid } });

  sandbox.configure({ "chat.model": modelPath("hybrid-short") });
  const { roles } = await load(client, "chat");
  expect(roles).toMatchObject({ completion: { enginePid }, chat: { tier: "resident" } });
  expect(roles.chat.enginePid).not.toBe(enginePid);
  expect((await client.connection.sendRequest(UnloadModel, { role: "chat" })).roles).toMatchObject({
    completion: { enginePid },
    chat: { enginePid: null },
  });
});

test("a new model takes over at the next key, and if it cannot load the old one stays", async () => {
  await using sandbox = new Sandbox(onCpu());
  const client = await sandbox.connect();
  const document = await client.open("a.py", "total = ");
  await document.complete();
  sandbox.configure(onCpu("hybrid-short"));
  const { items } = await document.complete();
  expect(await client.status()).toMatchObject({ model: { name: "hybrid-short" }, state: "ready" });

  sandbox.configure({
    "completion.model": sandbox.writeFile("short.gguf", readFileSync(modelPath("dense-short")).subarray(0, -1000)),
  });
  await expect(document.complete()).rejects.toThrow(/short.gguf is cut short.*Meanwhile hybrid-short stays in use/);
  expect((await document.complete()).items).toEqual(items);
  expect(await client.status()).toMatchObject({
    model: { name: "hybrid-short" },
    state: "ready",
    problem: { code: "model-damaged" },
  });

  // Chosen again later, it is tried again.
  for (const path of [modelPath("hybrid-short"), join(sandbox.home.folder, "short.gguf")]) {
    await client.connection.sendRequest("pilotlight/writeSettings", { values: { "completion.model": path } });
    expect((await client.status()).problem).toBeNull();
  }
  await expect(document.complete()).rejects.toThrow(/cut short/);
});
