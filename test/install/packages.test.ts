import { execFileSync } from "node:child_process";
import { chmodSync, copyFileSync, statSync } from "node:fs";
import { devNull } from "node:os";
import { basename, join } from "node:path";
import { pathToFileURL } from "node:url";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { Sandbox } from "../../scripts/lib/sandbox";
import { vsixPath } from "../../scripts/paths";
import { VERSION } from "../../service/base/version";
import { ChatPanel } from "../support/chat-panel";
import { cleanUser } from "../support/clean-user";
import { modelPath, onCpu } from "../support/models";
import { needStarter } from "../support/needs";
import { needWorkbench, Workbench } from "../support/workbench";
import { Clone, shell } from "./clone";

const NOBODY = { uid: 65534, gid: 65534 };
const FIBONACCI = "def fibonacci(n):\n    if n <= 1:\n        return n\n    ";

function install(source, { folder }) {
  const prefix = join(folder, "prefix");
  shell(["npm", "install", "--global", "--prefix", prefix, source], { cwd: folder });
  return process.platform === "win32" ? join(prefix, "pilotlight.cmd") : join(prefix, "bin", "pilotlight");
}

async function expectToWork(command) {
  await using sandbox = new Sandbox(onCpu("starter"));
  const run = (...args) => shell([command, ...args], { env: sandbox.env, cwd: sandbox.home.folder });
  expect(run("--version").trim()).toBe(VERSION);
  expect(run("--help")).toMatch(/Usage: pilotlight.*complete/s);
  sandbox.writeFile("a.py", `${FIBONACCI}return fib`);
  expect(run("complete", "a.py:4:15")).toMatch(/^onacci\(n/);
}

describe("with the checkout deleted", () => {
  let clone;
  beforeAll(() => {
    clone = new Clone();
    shell(["npm", "run", "package"], { cwd: clone.checkout });
    copyFileSync(join(clone.checkout, basename(vsixPath)), join(clone.folder, "pilotlight.vsix"));
    shell(["npm", "pack", "--pack-destination", clone.folder], { cwd: clone.checkout });
    clone.deleteCheckout();
  });
  afterAll(() => clone?.[Symbol.dispose]());

  test("the tarball installs a working command", async (context) => {
    needStarter(context);
    await expectToWork(install(join(clone.folder, `pilotlight-${VERSION}.tgz`), clone));
  });

  test("the .vsix is under 60 MB, and gives ghost text and chat to a user who is not root", async (context) => {
    needStarter(context);
    needWorkbench(context);
    const [vsix, model] = [join(clone.folder, "pilotlight.vsix"), join(clone.folder, "starter.gguf")];
    expect(statSync(vsix).size).toBeLessThan(60e6);
    copyFileSync(modelPath("starter"), model);
    chmodSync(clone.folder, 0o755);

    const user = process.getuid() === 0 ? NOBODY : undefined;
    const settings = {
      "pilotlight.completion.model": model,
      "pilotlight.chat.model": model,
      "pilotlight.chat.temperature": 0,
    };
    const env = {
      VK_ICD_FILENAMES: cleanUser().env.VK_ICD_FILENAMES,
      // No Node, npm or compiler is on this PATH.
      PATH: join(clone.folder, "nothing"),
      // A copy of code-server would still read this from where it was installed, which may be root's home.
      OPENSSL_CONF: devNull,
    };
    await using workbench = await Workbench.start({ env, vsix, user, settings, files: { "a.py": FIBONACCI } });
    const window = await workbench.openWindow("a.py");
    await window.typeAtEnd("return fib");
    await expect.poll(window.ghostText).toMatch(/^onacci\(n/);
    const chat = await ChatPanel.open(window);
    await chat.ask("What is the capital of France?");
    await expect.poll(chat.lastText).toMatch(/Paris/);

    await window.runCommand("Pilotlight: Install Shell Command");
    await window.notice("Installed").waitFor();
    const options = { ...user, cwd: workbench.folder, env: { ...env, HOME: workbench.folder }, encoding: "utf8" };
    const command = (...args) => execFileSync(join(workbench.folder, ".local", "bin", "pilotlight"), args, options);
    const { enginePid } = JSON.parse(command("status", "--json"));
    expect(statSync(`/proc/${enginePid}`).uid).not.toBe(0);
    command("stop");
  });
});

test("a git URL installs a working command", async (context) => {
  needStarter(context);
  using clone = new Clone();
  const command = install(`git+${pathToFileURL(clone.checkout)}`, clone);
  clone.deleteCheckout();
  await expectToWork(command);
});
