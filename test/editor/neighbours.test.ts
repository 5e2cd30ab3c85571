import { readFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import { expect, test } from "vitest";
import { Sandbox } from "../../scripts/lib/sandbox";
import { vsixPath } from "../../scripts/paths";
import { cleanUser } from "../support/clean-user";
import { modelPath, onCpu } from "../support/models";
import { needStarter } from "../support/needs";
import { needNeovim, Neovim } from "../support/neovim";
import { needWorkbench, Workbench } from "../support/workbench";

test("an untrusted workspace chooses nothing shared, and Neovim joins its engine by the docs", async (context) => {
  needStarter(context);
  needWorkbench(context);
  needNeovim(context);
  const wishes = {
    "pilotlight.completion.model": modelPath("dense"),
    "pilotlight.chat.model": modelPath("dense"),
    "pilotlight.models.directory": "elsewhere",
    "pilotlight.engine.backend": "vulkan",
    // This one is the workspace's to set, and shows that its file was read.
    "pilotlight.completion.maxTokens": 2,
  };
  const files = {
    ".vscode/settings.json": JSON.stringify(wishes),
    "fibonacci.py": "def fibonacci(n):\n    if n <= 1:\n        return n\n    ",
    "imports.py": "import os\n",
  };
  await using sandbox = new Sandbox(onCpu("starter"), cleanUser().env);
  await using workbench = await Workbench.start({ env: sandbox.env, vsix: vsixPath, files, isTrusted: false });
  const window = await workbench.openWindow("fibonacci.py");
  await window.page.locator(".statusbar-item", { hasText: "Restricted Mode" }).waitFor();
  await window.typeAtEnd("return fib");
  await expect.poll(window.ghostText).toMatch(/^onacci(\(\))?$/);
  const { servicePid, enginePid, model, backend, counters } = await sandbox.status();
  expect([model.name, backend]).toEqual(["starter", "cpu"]);
  expect(JSON.parse(readFileSync(sandbox.home.settings, "utf8"))).toEqual(onCpu("starter"));

  await window.runCommand("Pilotlight: Install Shell Command");
  await window.notice("Installed").waitFor();
  const env = { ...sandbox.env, PATH: join(workbench.folder, ".local", "bin") + delimiter + process.env.PATH };
  await using neovim = await Neovim.start({ home: workbench.folder, env, file: join(workbench.project, "imports.py") });
  await neovim.type("oif __name__ == '__ma");
  await expect.poll(neovim.ghostText).toBe("in__':");
  await neovim.type("<Tab>");
  await expect.poll(neovim.line).toBe("if __name__ == '__main__':");

  const after = await sandbox.status();
  expect(after).toMatchObject({ servicePid, enginePid });
  expect(after.counters.tokensGenerated).toBeGreaterThan(counters.tokensGenerated);
});
