import { execFileSync } from "node:child_process";
import { readFileSync, rmSync } from "node:fs";
import { delimiter, dirname, join } from "node:path";
import { describe, expect, test } from "vitest";
import { modelPath, onCpu } from "../../support/models";
import { needStarter } from "../../support/needs";
import { needNeovim, Neovim } from "../../support/neovim";
import { isAlive } from "../../support/processes";
import { openEditor, openUntrustedWindow } from "../../support/shared-editor";

const WORKSPACE_SETTINGS = {
  "pilotlight.completion.model": modelPath("dense"),
  "pilotlight.chat.model": modelPath("dense"),
  "pilotlight.models.directory": "elsewhere",
  "pilotlight.engine.backend": "vulkan",
  // This one is the workspace's to set, and shows that its file was read.
  "pilotlight.completion.maxTokens": 2,
};

async function withModelAwake(context, more) {
  needStarter(context);
  const scene = { file: "imports.py", files: { "imports.py": "import os\n" }, service: onCpu("starter") };
  const editor = await openEditor(context, { ...scene, ...more });
  await editor.window.execute("pilotlight.wake");
  await expect.poll(() => editor.sandbox.status()).toMatchObject({ state: "ready" });
  return { ...editor, before: await editor.sandbox.status() };
}

async function installShellCommand(workbench, window) {
  const command = join(workbench.folder, ".local", "bin", "pilotlight");
  rmSync(command, { force: true });
  await window.runCommand("Pilotlight: Install Shell Command");
  await window.notice("Installed").waitFor();
  return command;
}

describe("one engine for all", () => {
  test("the shell command needs no Node, and Neovim joins by the docs", async (context) => {
    needNeovim(context);
    const { window, workbench, sandbox, before } = await withModelAwake(context);
    const command = await installShellCommand(workbench, window);
    const env = { ...sandbox.env, PATH: dirname(command) + delimiter + process.env.PATH };
    const file = join(workbench.project, "imports.py");
    await using neovim = await Neovim.start({ home: workbench.folder, env, file });
    await neovim.type("oif __name__ == '__ma");
    await expect.poll(neovim.ghostText).toBe("in__':");
    await neovim.type("<Tab>");
    await expect.poll(neovim.line).toBe("if __name__ == '__main__':");
    const after = await sandbox.status();
    expect(after).toMatchObject({ servicePid: before.servicePid, enginePid: before.enginePid });
    expect(after.counters.tokensGenerated).toBeGreaterThan(before.counters.tokensGenerated);

    const withoutNode = { env: { PILOTLIGHT_HOME: sandbox.home.folder, PATH: "/nowhere" }, encoding: "utf8" };
    expect(execFileSync(command, ["yield", "--", "/bin/echo", "ran"], withoutNode)).toBe("ran\n");
  });

  test("an untrusted second window wakes it and chooses nothing shared, and it ends with both", async (context) => {
    const { window, workbench, sandbox, before } = await withModelAwake(context, { endsEditor: true });
    const { servicePid, enginePid } = before;
    await sandbox.cli("sleep");
    expect(await sandbox.status()).toMatchObject({ tier: "evicted" });

    const folder = join(workbench.folder, "untrusted");
    const second = await openUntrustedWindow(
      { workbench, window },
      folder,
      {
        ".vscode/settings.json": JSON.stringify(WORKSPACE_SETTINGS),
        "fibonacci.py": "def fibonacci(n):\n    if n <= 1:\n        return n\n    ",
      },
      "fibonacci.py",
    );
    await second.typeAtEnd("return fib");
    await expect.poll(second.ghostText).toMatch(/^onacci(\(\))?$/);
    expect(await sandbox.status()).toMatchObject({
      ...{ servicePid, enginePid, tier: "resident" },
      ...{ model: { name: "starter" }, backend: "cpu" },
    });
    expect(JSON.parse(readFileSync(sandbox.home.settings, "utf8"))).toEqual(onCpu("starter"));
    await installShellCommand(workbench, second);

    await workbench.killWindows();
    await expect.poll(() => [servicePid, enginePid].map(isAlive)).toEqual([false, false]);
  });
});
