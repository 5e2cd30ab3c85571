import { copyFileSync, readFileSync, truncateSync } from "node:fs";
import { expect, test } from "vitest";
import { seeded } from "../../scripts/lib/random";
import { Sandbox } from "../../scripts/lib/sandbox";
import { distFolder } from "../../scripts/paths";
import { EngineProcess } from "../../service/engine/engine-process";
import { sampleSource } from "../support/editing";
import { expectOneMessage } from "../support/messages";
import { modelPath, onCpu } from "../support/models";

test("each bad model or setting gives one clear message, and the next valid request works", async () => {
  await using sandbox = new Sandbox(onCpu(), { VK_ICD_FILENAMES: "/nonexistent" });
  const place = `${sandbox.writeFile("a.py", "total = ")}:1:9`;
  const model = readFileSync(modelPath("dense-short"));
  const withModel = (name, bytes) => ({ "completion.model": sandbox.writeFile(name, bytes) });
  const unknownArchitecture = Buffer.from(model.toString("latin1").replace("qwen2", "nope2"), "latin1");

  const faults = [
    [{ "completion.model": "" }, /no model yet.*models pull starter/],
    [{ "completion.model": "starter" }, /starter has not been downloaded.*models pull starter/],
    [{ "completion.model": "/no/such.gguf" }, /\/no\/such.gguf does not exist.*completion.model/],
    [withModel("page.gguf", "<html>"), /page.gguf is not a GGUF file/],
    [withModel("empty.gguf", ""), /empty.gguf is not a GGUF file/],
    [{ "completion.model": sandbox.home.folder }, /is not a GGUF file/],
    [withModel("short.gguf", model.subarray(0, -1000)), /short.gguf is cut short or damaged: it has \d+ of \d+ bytes/],
    [withModel("header.gguf", model.subarray(0, 5000)), /header.gguf is cut short or damaged.*Download it again/],
    [withModel("odd.gguf", unknownArchitecture), /cannot load .*odd.gguf.*nope2/],
    [{ "engine.threads": -3 }, /"engine.threads" is -3 .*whole number/],
    [{ "engine.backend": "vulkan" }, /Vulkan is not available.*engine.backend/],
  ];
  const client = await sandbox.connect();
  const { servicePid } = await client.status();
  const document = await client.open("a.py", "total = ");
  for (const [change, pattern] of faults) {
    sandbox.configure(change);
    expectOneMessage(await sandbox.cli("complete", place), pattern);
    const { problem } = await client.status();
    expect(`${problem.problem} ${problem.remedy}`).toMatch(pattern);

    sandbox.configure(onCpu());
    expect(await document.complete()).toHaveProperty("report");
    expect(await client.status()).toMatchObject({ servicePid, state: "ready", problem: null });
  }
});

test("an engine killed mid-request fails that request alone", async () => {
  await using sandbox = new Sandbox(onCpu());
  const client = await sandbox.connect();
  const document = await client.open("a.py", sampleSource(seeded(1), 100));
  await document.complete(); // loads the parser too, so that nothing delays the next request
  await document.type("total = ");
  const { enginePid } = await client.status();

  process.kill(enginePid, "SIGSTOP"); // holds the request in flight
  const request = document.complete().catch((error) => error);
  for (let trip = 0; trip < 5; trip++) await client.status();
  process.kill(enginePid, "SIGKILL");
  expect(await request).toMatchObject({
    message: expect.stringMatching(/engine process ended.*SIGKILL/),
    data: { code: "engine-died" },
  });

  expect(await document.complete()).toHaveProperty("report");
  expect((await client.status()).enginePid).not.toBe(enginePid);
});

test("an engine that is frozen is ended, and its call fails", async () => {
  const engine = new EngineProcess({ distFolder, nodePath: process.execPath, log: () => {} }, { beatMs: 20 });
  process.kill(engine.pid, "SIGSTOP");
  await expect(engine.calls.listGpus()).rejects.toThrow(/stopped answering/);
});

test("an engine that keeps crashing rests, and one editor is told once", async () => {
  await using sandbox = new Sandbox(onCpu());
  const clients = await Promise.all([sandbox.connect(), sandbox.connect()]);
  const notices = [];
  for (const { connection } of clients) {
    connection.onNotification("window/showMessage", ({ message }) => notices.push(message));
    await connection.sendRequest("initialize", { capabilities: { window: {} } });
  }
  const [client] = clients;
  const document = await client.open("a.py", "total = ");
  for (let crashes = 0; crashes < 3; crashes++) {
    await document.complete();
    process.kill((await client.status()).enginePid, "SIGKILL");
    await expect.poll(() => client.status()).toMatchObject({ enginePid: null });
  }
  await expect(document.complete()).rejects.toThrow(/keeps crashing.*pilotlight wake/);
  const { warnings } = await clients[1].status();
  expect(warnings).toEqual([expect.stringMatching(/keeps crashing on the CPU/)]);
  expect(notices).toEqual(warnings);
  expect(await client.wake()).toMatchObject({ state: "ready", warnings: [] });
});

test("a model cut short under a running engine is noticed before it is used", async () => {
  await using sandbox = new Sandbox(onCpu());
  const path = sandbox.writeFile("my modèle.gguf", readFileSync(modelPath("dense-short")));
  sandbox.configure({ "completion.model": path });
  const document = await (await sandbox.connect()).open("a.py", "total = ");
  await document.complete();
  truncateSync(path, 500_000);
  await expect(document.complete()).rejects.toThrow(/cut short/);
  copyFileSync(modelPath("dense-short"), path);
  expect(await document.complete()).toHaveProperty("report");
});

test("with no GPU, auto runs on the CPU and doctor says why", async () => {
  await using sandbox = new Sandbox(
    { ...onCpu(), "engine.backend": "auto" },
    { VK_ICD_FILENAMES: "/nonexistent", CUDA_VISIBLE_DEVICES: "" },
  );
  expect((await sandbox.cli("wake")).stdout).toMatch(/Ready: dense-short on CPU \(\w+/);
  const { code, stdout } = await sandbox.cli("doctor");
  expect(stdout).toMatch(/Vulkan is not available[^]*Chosen +cpu/);
  expect(code).toBe(0);
});

test("a bad place is refused before any service starts", async () => {
  await using sandbox = new Sandbox(onCpu());
  const file = sandbox.writeFile("a.py", "x = 1\n");
  const places = [
    [file, /is not FILE:LINE:COLUMN/],
    [`${file}:0:1`, /count from 1/],
    [`${file}:9:1`, /has no line 9/],
    [`${file}:1:7`, /has no column 7/],
    [`${file}.gone:1:1`, /Cannot read/],
    [`${sandbox.writeFile("b.py", Buffer.from("caf\xe9 = 1", "latin1"))}:1:1`, /not UTF-8/],
  ];
  for (const [place, pattern] of places) expectOneMessage(await sandbox.cli("complete", place), pattern);
  expect((await sandbox.status()).servicePid).toBeNull();
});
