import { execFileSync } from "node:child_process";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { Sandbox } from "../../scripts/lib/sandbox";
import { vsixPath } from "../../scripts/paths";
import { buildVersion } from "../support/builds";
import { withShortVocabulary, onCpu } from "../support/models";
import { needSoftwareVulkan } from "../support/needs";
import { needWorkbench, Workbench } from "../support/workbench";

const files = {
  "main.py": "total = 1\n",
  torchrun: "echo training; until rm finished 2>/dev/null; do sleep 0.1; done\n",
  ".vscode/tasks.json": JSON.stringify({
    version: "2.0.0",
    tasks: [{ label: "train", type: "shell", command: "./torchrun --epochs 1", problemMatcher: [] }],
  }),
};

test("the installed extension follows the focus, and lends the card to a task and a terminal", async (context) => {
  needWorkbench(context);
  const settings = {
    ...onCpu(withShortVocabulary("dense")),
    "engine.backend": "vulkan",
    "idle.evictSeconds": 3600,
    "idle.unfocusedSeconds": 1,
  };
  // Random weights are never confident. A prefetch would have the software device compile its shaders, for minutes.
  const completion = { "completion.minConfidence": 0, "completion.prefetch": false };
  await using sandbox = new Sandbox({ ...settings, ...completion }, needSoftwareVulkan(context));
  await using workbench = await Workbench.start({ env: sandbox.env, vsix: vsixPath, files });
  execFileSync("chmod", ["+x", join(workbench.project, "torchrun")]);
  const finishTraining = () => writeFileSync(join(workbench.project, "finished"), "");
  const window = await workbench.openWindow("main.py");
  const shows = (label) => expect.poll(window.status, { timeout: 60_000 }).toBe(`Pilotlight: ${label}`);
  const sleepsAt = async (tier) => {
    await shows("asleep");
    await expect.poll(() => sandbox.status()).toMatchObject({ tier });
  };
  await sleepsAt("released");

  await window.typeAtEnd("");
  await shows("on the GPU");
  await window.setFocused(false);
  await sleepsAt("evicted");
  expect(await window.statusDetails()).toMatch(/Holding 0 MiB on the GPU/);
  await window.setFocused(true);
  await shows("on the GPU");
  expect(await sandbox.status()).toMatchObject({ backend: "vulkan", counters: { tokensGenerated: 0 } });

  await window.runCommand("Tasks: Run Task");
  await window.choose("train");
  await shows("lent to torchrun");
  await expect.poll(() => sandbox.status()).toMatchObject({ tier: "released", enginePid: null });
  // In a comment, where what random weights write breaks nothing.
  await window.typeAtEnd("# 7");
  await expect.poll(window.ghostText).not.toBe("");
  expect(await sandbox.status()).toMatchObject({ backend: "cpu" });
  await window.screenshot("lent");

  // A window that stalls is taken for a dead one. With no key pressed, it joins again and has its lease back.
  const lent = expect.arrayContaining([{ kind: "editor", name: "torchrun" }]);
  const frozen = workbench.freezeWindows();
  await expect.poll(async () => (await sandbox.status()).leases).not.toEqual(lent);
  frozen[Symbol.dispose]();
  await expect.poll(() => sandbox.status()).toMatchObject({ leases: lent });

  // It also joins a newer service, and takes its lease there.
  const newer = join(await buildVersion("999.0.0"), "cli.js");
  execFileSync(process.execPath, [newer, "wake"], { env: sandbox.env });
  await expect.poll(() => sandbox.status()).toMatchObject({ version: "999.0.0", leases: lent });
  await expect.poll(window.statusDetails).toMatch(/lent to torchrun[^]*on the CPU/);
  await window.typeAtEnd("y = 7");
  await expect.poll(window.ghostText).not.toBe("");
  // While it holds a lease, it also replaces a service that died.
  process.kill((await sandbox.status()).servicePid, "SIGKILL");
  await expect.poll(() => sandbox.status()).toMatchObject({ leases: lent });
  await window.typeAtEnd("z = 7");
  await expect.poll(() => sandbox.status()).toMatchObject({ state: "ready" });
  finishTraining();
  await shows("on the CPU");

  for (let crashes = 0; crashes < 3; crashes++) {
    await window.typeAtEnd("7");
    await expect.poll(() => sandbox.status()).toMatchObject({ state: "ready", backend: "vulkan" });
    process.kill((await sandbox.status()).enginePid, "SIGKILL");
  }
  await window.page.locator(".notification-toast", { hasText: "keeps crashing on Vulkan" }).waitFor();
  await window.typeAtEnd("7");
  await expect.poll(() => sandbox.status()).toMatchObject({ state: "ready", backend: "cpu" });

  await window.runCommand("Pilotlight: Lend GPU Until Resumed");
  await shows("lent until you resume");
  await window.runCommand("Pilotlight: Resume");
  await shows("on the CPU");
  await window.runCommand("Pilotlight: Free GPU Now");
  await sleepsAt("released");

  const command = join(workbench.folder, ".local/bin/pilotlight");
  await window.runCommand("Pilotlight: Install Shell Command");
  await expect.poll(() => existsSync(command)).toBe(true);
  const withoutNode = { env: { PILOTLIGHT_HOME: sandbox.home.folder, PATH: "/nowhere" }, encoding: "utf8" };
  expect(execFileSync(command, ["yield", "--", "/bin/echo", "ran"], withoutNode)).toBe("ran\n");

  await window.runCommand("Terminal: Create New Terminal");
  await window.page.locator(".terminal-wrapper.active .terminal-command-decoration").first().waitFor();
  await window.page.keyboard.type("./torchrun\n");
  await shows("lent to torchrun");
  finishTraining();
  await sleepsAt("released");

  // As an update leaves it: naming a folder that has gone.
  const script = readFileSync(command, "utf8");
  writeFileSync(command, script.replaceAll("/dist/", "-old/dist/"));
  await window.page.reload();
  await expect.poll(() => readFileSync(command, "utf8")).toBe(script);
});
