// What must not wedge the engine or the service.
import { copyFileSync, openSync, readFileSync, renameSync, statSync, writeSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { Sandbox } from "../../scripts/lib/sandbox";
import { distFolder } from "../../scripts/paths";
import { guardModelFiles } from "../../service/backends/local/model-guard";
import { EngineProcess } from "../../service/engine/engine-process";
import { wantedContext } from "../../service/engine/placement";
import { inspectModel } from "../../service/models/gguf/model-file";
import { faultyLlama } from "../support/faulty-llama";
import { modelPath, onCpu } from "../support/models";
import { need, needStarter } from "../support/needs";
import { startEngine } from "../support/real-engine";
import { inBash } from "../support/shell";

test("a step that hangs while its process still answers is ended at its deadline", async () => {
  await using sandbox = new Sandbox();
  const program = { distFolder, nodePath: process.execPath, log: () => {} };
  const engine = new EngineProcess(program, { ...faultyLlama(sandbox), beatMs: 400 });
  onTestFinished(() => engine.stop());
  const { calls } = engine;
  await calls.loadAddon();
  await calls.loadCpuBackend(join(distFolder, "native", "cpu"));
  await calls.loadModel(modelPath("dense-short"), { devices: [], layers: 0 });
  await calls.occupy(wantedContext({ contextTokens: 512, threads: 1, kvType: "auto" }, [], "dense"));
  await calls.step([{ sequence: 0, position: 0, tokens: [1], required: [""] }]);

  sandbox.writeFile("hang-step", "");
  await expect(calls.step([{ sequence: 0, position: 1, tokens: [1], required: [""] }])).rejects.toMatchObject({
    code: "engine-died",
    message: expect.stringMatching(/step call did not end within 60 s/),
  });
});

test("a model that is written over during an answer fails that answer, and is no crash", async (context) => {
  needStarter(context);
  await using sandbox = new Sandbox({ ...onCpu(), "chat.temperature": 0 });
  const path = join(sandbox.home.folder, "model.gguf");
  copyFileSync(modelPath("starter"), path);
  sandbox.configure({ "chat.model": path });
  const { connection } = await sandbox.connect();
  const messages = [{ role: "user", text: "Write a long story about a lighthouse." }];
  const once = connection.onNotification("pilotlight/chatProgress", () => {
    once.dispose();
    writeSync(openSync(path, "r+"), Buffer.alloc(1 << 20), 0, 1 << 20, statSync(path).size - (2 << 20));
  });
  await expect(connection.sendRequest("pilotlight/chat", { id: "a", messages })).rejects.toThrow(/changed on disk/);
  expect(readFileSync(sandbox.home.log, "utf8")).not.toMatch(/Error|ended/);
});

test("a model that is replaced by a rename is intact for the engine that has it open", async () => {
  await using sandbox = new Sandbox();
  const [path, other] = ["a.gguf", "b.gguf"].map((name) =>
    sandbox.writeFile(name, readFileSync(modelPath("dense-short"))),
  );
  const { engine } = await guardModelFiles(await startEngine(path, { model: inspectModel(path).file }));
  renameSync(other, path);
  expect(await engine.step([{ sequence: 0, position: 0, tokens: [1], required: [""] }])).toMatchObject([
    [{ token: expect.any(Number) }],
  ]);
});

test("a full disk costs only log lines, and doctor says that it is full", async (context) => {
  await using sandbox = new Sandbox(onCpu());
  const apart = "unshare --map-root-user --mount";
  const mount = "mkdir -p disk && mount -t tmpfs -o size=256k,mode=700 none disk";
  need(
    context,
    (await inBash(sandbox, `${apart} sh -c '${mount} && echo works'`)) === "works\n",
    "mounting is not allowed",
  );
  sandbox.writeFile("a.py", "total = ");
  sandbox.writeFile(
    "full.sh",
    `${mount}; cp settings.json disk; export PILOTLIGHT_HOME=$PWD/disk
     fill() { cat /dev/zero >>disk/ballast 2>/dev/null; }
     work() { pilotlight complete a.py:1:9 >/dev/null && pilotlight sleep --tier released && pilotlight yield -- pilotlight status; }
     pilotlight wake; head -c 4096 /dev/zero >disk/service.log; fill; echo "while it runs:"; work
     pilotlight stop; rm disk/service.log disk/run/service.json; fill; echo "from the start:"; work
     pilotlight doctor >/dev/null; echo "doctor $?"; pilotlight stop`,
  );
  const output = await inBash(sandbox, `${apart} sh full.sh`);
  const [, running, started] = output.split(/while it runs:|from the start:/);
  for (const part of [running, started]) expect(part).toMatch(/GPU lent +to pilotlight[^]*Service +process/);
  expect(running).not.toMatch(/Prompt tokens +0 computed/);
  expect(started).toMatch(/its disk is full.*Make room[^]*doctor 1/);
});
