// Completion, `config`, `logs` and `status`, through the built command.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { appendFileSync, existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { Sandbox } from "../../scripts/lib/sandbox";
import { distFolder } from "../../scripts/paths";
import { cleanUser } from "../support/clean-user";
import { nvidiaReport, TRAINING } from "../support/driver-readings";
import { pathWith } from "../support/fake-programs";
import { expectOneMessage } from "../support/messages";
import { onCpu } from "../support/models";
import { tinyModel } from "../support/released";
import { inBash } from "../support/shell";

test("bash completes commands, keys and awkward model names, runs nothing typed, and starts no service", async () => {
  const user = cleanUser();
  for (const name of ["coder:1b", "my model"]) user.write(`.cache/llama.cpp/${name}.gguf`, tinyModel);
  await using sandbox = new Sandbox({}, user.env);
  // Bash gives the function the part of the last word that it will replace.
  const script = String.raw`eval "$(pilotlight completion bash)"
    tab() { COMP_LINE=$1 COMP_POINT=999 _pilotlight pilotlight "$2"; echo "${"$"}{COMPREPLY[*]}"; }
    tab 'pilotlight con' con
    tab 'pilotlight config set engine.kvType q' q
    tab 'pilotlight sleep --tier=r' r
    tab 'pilotlight chat --model coder:' ''
    tab 'pilotlight models use my' my
    tab 'pilotlight models use "my m' 'my m'
    tab 'pilotlight chat $(touch ran) ' ''`;
  expect((await inBash(sandbox, script)).split("\n")).toEqual([
    "config",
    "q8_0",
    "released",
    "1b",
    "my\\ model",
    "my model",
    "",
    "",
  ]);
  expect([join(sandbox.home.folder, "ran"), sandbox.home.log].filter(existsSync)).toEqual([]);
});

test("the log's last lines are printed, with no service", async () => {
  await using sandbox = new Sandbox();
  expect(await sandbox.cli("logs")).toEqual({ code: 0, stdout: "", stderr: expect.stringMatching(/no log yet/) });
  const lines = Array.from({ length: 60 }, (_, index) => (index === 58 ? "\n" : `é ${index}\n`));
  writeFileSync(sandbox.home.log, lines.join(""));
  for (const [flags, first] of [
    [[], 10],
    [["-n", "3"], 57],
    [["-n", "0"], 60],
    [["--lines", "all"], 0],
  ]) {
    expect((await sandbox.cli("logs", ...flags)).stdout).toBe(lines.slice(first).join(""));
  }
  expectOneMessage(await sandbox.cli("logs", "-n", "-1"), /not a number of lines/);
});

test("the log is followed from before it exists and through a fresh start, until the reader leaves", async () => {
  await using sandbox = new Sandbox();
  const child = spawn(process.execPath, [join(distFolder, "cli.js"), "logs", "-f"], { env: sandbox.env });
  onTestFinished(() => void child.kill());
  let printed = "";
  child.stdout.on("data", (bytes) => (printed += bytes));
  await once(child.stderr, "data");
  for (const [write, line] of [
    [writeFileSync, "first\n"],
    [appendFileSync, "second\n"],
    [writeFileSync, "new\n"],
  ]) {
    const expected = printed + line;
    write(sandbox.home.log, line);
    await expect.poll(() => printed).toBe(expected);
  }
  await once(child.stdout.destroy(), "close");
  appendFileSync(sandbox.home.log, "unread\n");
  expect(await once(child, "exit")).toEqual([0, null]);
});

test("the status names the card's programs with no service, and follows `config set` in a running one", async () => {
  const user = cleanUser();
  const PATH = pathWith({ "nvidia-smi": `cat "${user.write("report", nvidiaReport([TRAINING]))}"` });
  await using sandbox = new Sandbox({ ...onCpu(), "idle.evictSeconds": 0 }, { ...user.env, PATH });
  const status = async () => JSON.parse((await sandbox.cli("status", "--json")).stdout);
  expect((await sandbox.cli("status")).stdout).toMatch(/^Card .* in use\n +300 MiB {2}python3 \(process 2001\)$/m);
  expect((await sandbox.cli("config", "set", "engine.gpuLayers", "-1")).code).toBe(0);
  expect(await status()).toMatchObject({ servicePid: null, loadedModels: [], cards: [{ programs: [{ pid: 2001 }] }] });

  const editor = await sandbox.connect();
  await sandbox.cli("wake");
  await sandbox.cli("config", "set", "idle.releaseSeconds", "0");
  expect(await status()).toMatchObject({ lingerSeconds: null, loadedModels: [{ tier: "resident", sleeps: [] }] });
  await sandbox.cli("config", "set", "idle.evictSeconds", "0.1");
  await expect.poll(async () => (await editor.status()).tier).toBe("evicted");

  await editor.close();
  await expect
    .poll(status)
    .toMatchObject({ loadedModels: [{ tier: "evicted", sleeps: [{ tier: "released", inSeconds: 20 }] }] });
});
