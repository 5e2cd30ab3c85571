// What a first start brings in places that are not the usual one.
import { expect, test } from "vitest";
import { Sandbox } from "../../scripts/lib/sandbox";
import { vsixPath } from "../../scripts/paths";
import { HAS_CUDA_DOWNLOAD } from "../../service/models/download/cuda-support";
import { ChatPanel } from "../support/chat-panel";
import { cleanUser } from "../support/clean-user";
import { asElectron, nvidiaSmi, pathWith } from "../support/fake-programs";
import { mockHub } from "../support/mock-hub";
import { MockTeamServer } from "../support/mock-team-server";
import { onCpu } from "../support/models";
import { needStarter } from "../support/needs";
import { needWorkbench, Workbench } from "../support/workbench";

function provideFiles(vscode) {
  const { File, Directory } = vscode.FileType;
  const root = { repository: { "a.py": "import os\n", deploy: { ".env": "SITE=north-gate\n" } } };
  const at = (uri) => {
    const entry = uri.path
      .split("/")
      .filter(Boolean)
      .reduce((folder, name) => folder?.[name], root);
    if (entry === undefined) throw vscode.FileSystemError.FileNotFound(uri);
    return entry;
  };
  const typeOf = (entry) => (typeof entry === "string" ? File : Directory);
  vscode.workspace.registerFileSystemProvider("vscode-vfs", {
    onDidChangeFile: new vscode.EventEmitter().event,
    watch: () => ({ dispose() {} }),
    stat: (uri) => ({ type: typeOf(at(uri)), ctime: 0, mtime: 0, size: at(uri).length ?? 0 }),
    readDirectory: (uri) => Object.entries(at(uri)).map(([name, entry]) => [name, typeOf(entry)]),
    readFile: (uri) => Buffer.from(at(uri)),
    // The editor refuses a provider that lacks any of these.
    writeFile() {},
    createDirectory() {},
    delete() {},
    rename() {},
  });
}

test("a virtual workspace gets ghost text, and a paste from its secret file is masked", async (context) => {
  needStarter(context);
  needWorkbench(context);
  const provider = {
    name: "files",
    activationEvents: ["onFileSystem:vscode-vfs"],
    code: `exports.activate = () => (${provideFiles})(require("vscode"));`,
  };
  const server = await MockTeamServer.start("llama-server");
  await using sandbox = new Sandbox({ ...onCpu("starter"), "server.chatUrl": server.url }, cleanUser().env);
  await using workbench = await Workbench.start({ env: sandbox.env, vsix: vsixPath, otherExtensions: [provider] });
  const window = await workbench.openWindow("a.py", "vscode-vfs://host/repository");
  await expect.poll(window.text).toMatch(/^import os/);
  await window.typeAtEnd("if __name__ == '__ma");
  await expect.poll(window.ghostText).toMatch(/^in__/);

  const panel = await ChatPanel.open(window);
  await panel.ask("SITE=north-gate", "[MASKED_SECRET]");
  await panel.untilAnswered();
  expect(server.to("/v1/chat/completions").at(-1).body.messages.at(-1).content).toMatch(/\[MASKED_SECRET\]$/);
});

test.runIf(HAS_CUDA_DOWNLOAD)("CUDA is offered once, and fetched only on a click", async (context) => {
  needWorkbench(context);
  let requests = 0;
  const { url } = await mockHub((_, response) => response.end(`answer ${++requests}`));
  const env = { ...cleanUser().env, PATH: pathWith(nvidiaSmi("580.65.06")), npm_config_registry: url };
  await using sandbox = new Sandbox(onCpu(), env);
  await using workbench = await Workbench.start({ env: sandbox.env, vsix: vsixPath, files: { "a.py": "" } });
  const window = await workbench.openWindow("a.py");
  expect(await window.notice("can use CUDA").innerText()).toMatch(/RTX 4070.*534 MiB.*NVIDIA's libraries/s);
  await window.screenshot("cuda-offer");
  expect(requests).toBe(0);
  await window.answer("can use CUDA", "Download");
  await window.notice("does not match its SHA-256 hash").waitFor();
  expect(requests).toBe(1);

  await window.page.reload();
  await window.statusItem.waitFor();
  await window.typeAtEnd("x");
  await expect.poll(window.status).toBe("Pilotlight: on the CPU");
  // The command takes longer than the offer would.
  await window.runCommand("Pilotlight: Download CUDA Support");
  await window.notice("does not match its SHA-256 hash").waitFor();
  expect(await window.notice("can use CUDA").count()).toBe(0);
});

test("where the editor's runtime cannot hold a model, a Node is offered, and fetched only on a click", async (context) => {
  needWorkbench(context);
  let requests = 0;
  const { url } = await mockHub((_, response) => response.end(`answer ${++requests}`));
  const settings = { ...onCpu("starter"), "engine.contextTokens": 262_144 };
  await using sandbox = new Sandbox(settings, { ...cleanUser().env, npm_config_registry: url });
  // code-server runs on plain Node, so the window joins a service that takes itself for Electron.
  const env = { ...sandbox.env };
  Object.assign(sandbox.env, asElectron());
  await sandbox.connect();
  await using workbench = await Workbench.start({ env, vsix: vsixPath, files: { "a.py": "" } });
  const window = await workbench.openWindow("a.py");
  await window.typeAtEnd("x = ");
  expect(await window.notice("in one piece").innerText()).toMatch(/starter needs 5.6 GiB.*a Node of its own/s);
  await window.screenshot("runtime-offer");
  expect(requests).toBe(0);
  await window.answer("in one piece", "Download Node");
  await window.notice("does not match its SHA-256 hash").waitFor();
});
