import { execFileSync } from "node:child_process";
import { chmodSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { buildVersion } from "../../support/builds";
import { onCpu, withShortVocabulary } from "../../support/models";
import { needSoftwareVulkan } from "../../support/needs";
import { openEditor } from "../../support/shared-editor";

const files = {
  "main.py": "total = 1\n",
  torchrun: "echo training; until rm finished 2>/dev/null; do sleep 0.1; done\n",
};
const TASKS = {
  version: "2.0.0",
  tasks: [{ label: "train", type: "shell", command: "./torchrun --epochs 1", problemMatcher: [] }],
};
const service = {
  ...onCpu(withShortVocabulary("dense")),
  "engine.backend": "vulkan",
  "idle.evictSeconds": 3600,
  "idle.unfocusedSeconds": 1,
  // Random weights are never confident.
  "completion.minConfidence": 0,
  // A prefetch would have the software device compile its shaders, for minutes.
  "completion.prefetch": false,
};

/** On a new machine, a move waits for the software device to compile a shader, on cores that other tests share. */
const SHADER_COMPILE_MS = 150_000;

/** With a model that is still asleep. */
async function withSoftwareCard(context) {
  const env = needSoftwareVulkan(context);
  const editor = await openEditor(context, { file: "main.py", files, service, env, newService: true });
  const { window, workbench, sandbox } = editor;
  chmodSync(join(workbench.project, "torchrun"), 0o755);
  const finishTraining = () => writeFileSync(join(workbench.project, "finished"), "");
  const shows = (label) => expect.poll(window.status, { timeout: SHADER_COMPILE_MS }).toBe(`Pilotlight: ${label}`);
  const hasStatus = (status) => expect.poll(() => sandbox.status()).toMatchObject(status);
  const sleepsAt = async (tier) => {
    await shows("asleep");
    await hasStatus({ tier });
  };
  await sleepsAt("released");
  return { ...editor, finishTraining, shows, hasStatus, sleepsAt };
}

async function runTrainingTask(window) {
  // Written by the editor, which could miss a file that another program makes.
  await window.inHost(async ({ Uri, workspace, WorkspaceEdit }, tasks) => {
    const edit = new WorkspaceEdit();
    const contents = Buffer.from(JSON.stringify(tasks));
    edit.createFile(Uri.joinPath(workspace.workspaceFolders[0].uri, ".vscode/tasks.json"), { contents });
    await workspace.applyEdit(edit);
  }, TASKS);
  await expect.poll(() => window.inHost(async ({ tasks }) => (await tasks.fetchTasks()).length)).toBe(1);
  await window.inHost(async ({ tasks }) => void (await tasks.executeTask((await tasks.fetchTasks())[0])));
}

describe("the GPU", () => {
  test(
    "follows the window's focus, and is lent to a task for as long as that runs",
    { timeout: 2 * SHADER_COMPILE_MS },
    async (context) => {
      const { window, workbench, sandbox, finishTraining, shows, hasStatus, sleepsAt } =
        await withSoftwareCard(context);
      await window.typeAtEnd("");
      await shows("on the GPU");
      await window.setFocused(false);
      await sleepsAt("evicted");
      expect(await window.statusDetails()).toMatch(/Holding 0 MiB on the GPU/);
      await window.setFocused(true);
      await shows("on the GPU");
      expect(await sandbox.status()).toMatchObject({ backend: "vulkan", counters: { tokensGenerated: 0 } });

      await runTrainingTask(window);
      await shows("lent to torchrun");
      await hasStatus({ tier: "released", enginePid: null });
      // In a comment, where what random weights write breaks nothing.
      await window.typeAtEnd("# 7");
      await expect.poll(window.ghostText).not.toBe("");
      expect(await sandbox.status()).toMatchObject({ backend: "cpu" });
      await window.screenshot("lent");

      // A window that stalls is taken for a dead one. With no key pressed, it joins again and has its lease back.
      const lent = expect.arrayContaining([{ kind: "editor", name: "torchrun" }]);
      const frozen = await workbench.freezeWindows();
      await expect.poll(async () => (await sandbox.status()).leases).not.toEqual(lent);
      frozen[Symbol.dispose]();
      await hasStatus({ leases: lent });

      // It also joins a newer service, and takes its lease there.
      const newer = join(await buildVersion("999.0.0"), "cli.js");
      execFileSync(process.execPath, [newer, "wake"], { env: sandbox.env });
      await hasStatus({ version: "999.0.0", leases: lent });
      await expect.poll(window.statusDetails).toMatch(/lent to torchrun[^]*on the CPU/);
      await window.typeAtEnd("y = 7");
      await expect.poll(window.ghostText).not.toBe("");
      // While it holds a lease, it also replaces a service that died.
      process.kill((await sandbox.status()).servicePid, "SIGKILL");
      await hasStatus({ leases: lent });
      await window.typeAtEnd("z = 7");
      await hasStatus({ state: "ready" });
      finishTraining();
      await shows("on the CPU");
    },
  );

  test("is lent to a command in a terminal", async (context) => {
    const { window, finishTraining, shows, sleepsAt } = await withSoftwareCard(context);
    await window.typeInNewTerminal("./torchrun");
    await shows("lent to torchrun");
    finishTraining();
    await sleepsAt("released");
  });

  test("is given up for the CPU after three crashes, and is lent and freed from the palette", async (context) => {
    const { window, sandbox, shows, hasStatus, sleepsAt } = await withSoftwareCard(context);
    for (let crashes = 0; crashes < 3; crashes++) {
      await window.typeAtEnd("7");
      await hasStatus({ state: "ready", backend: "vulkan" });
      process.kill((await sandbox.status()).enginePid, "SIGKILL");
    }
    await window.notice("keeps crashing on Vulkan").waitFor();
    await window.typeAtEnd("7");
    await hasStatus({ state: "ready", backend: "cpu" });

    await window.runCommand("Pilotlight: Lend GPU Until Resumed");
    await shows("lent until you resume");
    await window.runCommand("Pilotlight: Resume");
    await shows("on the CPU");
    await window.runCommand("Pilotlight: Free GPU Now");
    await sleepsAt("released");
  });
});
