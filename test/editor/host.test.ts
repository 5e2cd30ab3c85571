import { readFileSync } from "node:fs";
import { join } from "node:path";
import { downloadAndUnzipVSCode, runTests } from "@vscode/test-electron";
import { build } from "esbuild";
import { expect, test } from "vitest";
import { Sandbox } from "../../scripts/lib/sandbox";
import { buildFolder, developerCache, root } from "../../scripts/paths";
import { modelPath, onCpu } from "../support/models";
import { needStarter } from "../support/needs";
import { needWorkbench, Workbench } from "../support/workbench";

const suite = join(buildFolder, "host-suite.js");

async function desktopEditor() {
  if (process.platform === "linux" && !process.env.DISPLAY) return undefined;
  return downloadAndUnzipVSCode({ version: "1.114.0", cachePath: join(developerCache, "vscode") }).catch(
    () => undefined,
  );
}

async function runInCodeServer(env) {
  await using workbench = await Workbench.start({ env });
  const [page] = workbench.browser.pages();
  let finish;
  const finished = new Promise((resolve) => (finish = resolve));
  await page.exposeFunction("codeAutomationExit", finish);
  const paths = { extensionDevelopmentPath: workbench.remote(root), extensionTestsPath: workbench.remote(suite) };
  await page.goto(workbench.url(Object.entries({ ...paths, skipWelcome: "true" })));
  await finished;
}

test("the extension-host suite passes", async (context) => {
  needStarter(context);
  await build({
    entryPoints: ["test/editor/host-suite.ts"],
    outfile: suite,
    bundle: true,
    platform: "node",
    external: ["vscode", "mocha"],
  });
  await using sandbox = new Sandbox({ ...onCpu("starter"), "chat.model": modelPath("starter"), "chat.temperature": 0 });
  const report = join(sandbox.home.folder, "report");
  const env = {
    ...sandbox.env,
    PILOTLIGHT_HOST_REPORT: report,
    PILOTLIGHT_TOOL_MODEL: modelPath("starter-with-tools"),
  };

  const vscodeExecutablePath = await desktopEditor();
  if (vscodeExecutablePath) {
    const launchArgs = ["--disable-extensions", "--user-data-dir", join(sandbox.home.folder, "editor")];
    await runTests({
      vscodeExecutablePath,
      extensionDevelopmentPath: root,
      extensionTestsPath: suite,
      extensionTestsEnv: env,
      launchArgs,
    });
  } else {
    needWorkbench(context);
    await runInCodeServer(env);
  }

  const { passes, failures } = JSON.parse(readFileSync(report, "utf8"));
  expect(failures.map(({ title, err }) => `${title}: ${err.message}`)).toEqual([]);
  expect(passes.length).toBeGreaterThan(0);
});
