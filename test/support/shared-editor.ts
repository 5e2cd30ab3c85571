// Starting an editor costs as much as several tests, so those of one test file take turns in one.
// Each says what it needs, and the editor is brought to that. After a failure the next test gets a new editor.
import { existsSync, readdirSync, readFileSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import { isDeepStrictEqual } from "node:util";
import { afterAll, expect } from "vitest";
import { Sandbox } from "../../scripts/lib/sandbox";
import { QUIET_WORKBENCH, writeFiles } from "../../scripts/lib/workbench";
import { vsixPath } from "../../scripts/paths";
import { stopService } from "../../service/cli/stop";
import { askService } from "../../service/client/connect";
import { readRecord } from "../../service/client/service-record";
import { cleanUser } from "./clean-user";
import { DrivenWorkbench } from "./driven-window";
import { isAlive } from "./processes";
import { needWorkbench } from "./workbench";

const BUILT_INS = ["theme-defaults", "python", "javascript", "json", "ipynb"];
/** The extension holds on to a setting that has gone from the editor's file until that file is this old. */
const SETTLE_MS = 1500;
/** The extension uses its list of the project's files again for this long. */
const LISTING_MS = 5000;
const STOP_PATIENCE_MS = 20_000;

let extensions;
let editor;

/** For the test file itself. `builtIns` and `otherExtensions` are the workbench's, beyond those that all tests need. */
export function shareEditor({ builtIns, otherExtensions }) {
  extensions = { builtIns: [...BUILT_INS, ...builtIns], otherExtensions };
  afterAll(closeEditor);
}

/**
 * A window with the cursor in `file`, and no other editor, terminal, chat history or notification.
 *
 * - `files`: the whole project, by name
 * - `service`: Pilotlight's settings.json
 * - `settings`: the editor's own
 * - `env`: variables for the programs that the extension starts
 * - `newService`: the service must have done nothing yet. It is also replaced if `files` or `env` differ from the last test's.
 * - `newEditor`: the test is about how an editor starts. This is free for a file's first test.
 * - `endsEditor`: the test leaves what cannot be put back. This is free for a file's last test.
 */
export async function openEditor(context, wanted) {
  needWorkbench(context);
  const scene = { service: {}, settings: {}, env: {}, ...wanted };
  context.onTestFinished(async ({ task }) => {
    const hasFailed = task.result.state === "fail";
    if (hasFailed && editor) editor.workbench.name = task.name.replaceAll(/\W+/g, "-").slice(0, 80);
    if (hasFailed || scene.endsEditor) await closeEditor();
  });
  if (scene.newEditor) await closeEditor();
  if (editor) return editor.reset(scene);
  editor = new SharedEditor(scene);
  return editor.launch();
}

/** A second window, on a folder of its own that holds `files`. The test must be one that `endsEditor`. */
export async function openUntrustedWindow({ workbench, window }, folder, files, file) {
  writeFiles(folder, files);
  await window.setUserSetting("security.workspace.trust.enabled", true);
  const second = await workbench.openWindow(file, folder);
  await second.page.locator(".statusbar-item", { hasText: "Restricted Mode" }).waitFor();
  return second;
}

async function closeEditor() {
  const closing = editor;
  editor = undefined;
  await closing?.[Symbol.asyncDispose]();
}

const jsonAt = (path) => JSON.parse(readFileSync(path, "utf8"));

class SharedEditor {
  workbench = new DrivenWorkbench("editor");
  /** No earlier test has used it. */
  isNew = true;
  filesReplacedAt = 0;

  constructor(scene) {
    this.scene = scene;
    const own = { HOME: this.workbench.folder, NODE_COMPILE_CACHE: join(this.workbench.folder, "compile-cache") };
    this.sandbox = new Sandbox(scene.service, { ...cleanUser().env, ...own });
    this.plainEnv = { ...this.sandbox.env };
    Object.assign(this.sandbox.env, scene.env);
  }

  async launch() {
    const { workbench, sandbox } = this;
    const { file, files, settings } = this.scene;
    await workbench.launch({ ...extensions, env: sandbox.env, vsix: vsixPath, files, settings });
    this.window = await workbench.driveWindow(() => workbench.openPage(file));
    if (!this.scene.newEditor) await this.untilSettingsAgree(this.scene);
    await this.window.goToFile(file);
    return this;
  }

  async reset(scene) {
    const { window, sandbox } = this;
    const last = this.scene;
    Object.assign(this, { scene, isNew: false });
    await this.closeEverything();

    const isOtherProject = !isDeepStrictEqual(scene.files, last.files);
    const isOtherEnv = !isDeepStrictEqual(scene.env, last.env);
    if (isOtherEnv) await this.setEnv(scene, last);
    if (scene.newService || isOtherProject || isOtherEnv) await askService(sandbox.home, stopService);
    await this.restoreFiles(scene.files);
    if (isOtherProject) this.filesReplacedAt = Date.now();
    rmSync(sandbox.home.chats, { recursive: true, force: true });
    await this.restoreSettings(scene, last);

    await window.clearNotices();
    await window.goToFile(scene.file);
    return this;
  }

  /** For a test in which the extension finds a file by its name. */
  untilProjectIsListed() {
    return delay(Math.max(0, this.filesReplacedAt + LISTING_MS - Date.now()));
  }

  async closeEverything() {
    const { workbench, window } = this;
    for (const page of workbench.browser.pages()) if (page !== window.page) await page.close();
    await window.inHost(async ({ commands, window }) => {
      for (const terminal of window.terminals) terminal.dispose();
      await commands.executeCommand("workbench.action.closeQuickOpen");
      await commands.executeCommand("workbench.action.closePanel");
      while (window.tabGroups.all.some(({ tabs }) => tabs.length > 0))
        await commands.executeCommand("workbench.action.revertAndCloseActiveEditor");
    });
  }

  async setEnv(scene, last) {
    const names = Object.keys({ ...last.env, ...scene.env });
    const changes = names.map((name) => [name, scene.env[name] ?? this.plainEnv[name]]);
    Object.assign(this.sandbox.env, Object.fromEntries(changes));
    await this.window.inHost((_, changes) => {
      for (const [name, value] of changes) {
        if (value === null) delete process.env[name];
        else process.env[name] = value;
      }
    }, changes);
  }

  async restoreFiles(files) {
    const { project } = this.workbench;
    const kept = Object.keys(files).map((name) => name.split("/")[0]);
    for (const entry of readdirSync(project))
      if (!kept.includes(entry)) rmSync(join(project, entry), { recursive: true });
    const isIntact = (name) => existsSync(join(project, name)) && this.workbench.read(name) === files[name];
    writeFiles(project, Object.fromEntries(Object.entries(files).filter(([name]) => !isIntact(name))));

    // The editor keeps a document for minutes after an extension has read it, and may not have seen it change.
    await this.window.inHost(async ({ commands, window, workspace }, files) => {
      for (const document of workspace.textDocuments) {
        const text = document.uri.scheme === "file" && files[workspace.asRelativePath(document.uri)];
        if (typeof text !== "string" || text === document.getText()) continue;
        await window.showTextDocument(document);
        await commands.executeCommand("workbench.action.files.revert");
        await commands.executeCommand("workbench.action.closeActiveEditor");
      }
    }, files);
  }

  /** Pilotlight's settings are changed in its own file only. Changed on both sides at once, they could be in conflict. */
  async restoreSettings(scene, last) {
    const { workbench, window, sandbox } = this;
    const inFile = jsonAt(sandbox.home.settings);
    const unset = Object.keys({ ...last.service, ...inFile }).map((key) => [key, undefined]);
    if (!isDeepStrictEqual(inFile, scene.service))
      sandbox.configure({ ...Object.fromEntries(unset), ...scene.service });
    await window.execute("pilotlight.settleSettings");

    const [inEditor, wanted] = [jsonAt(workbench.userSettings), { ...QUIET_WORKBENCH, ...scene.settings }];
    const isCopy = (key) => key.replace("pilotlight.", "") in scene.service;
    for (const key of Object.keys({ ...inEditor, ...wanted }))
      if (!isCopy(key) && !isDeepStrictEqual(inEditor[key], wanted[key])) await window.setUserSetting(key, wanted[key]);
    await this.untilSettingsAgree(scene);

    const newFor = statSync(workbench.userSettings).mtimeMs + SETTLE_MS - Date.now();
    if (newFor > 0) {
      await delay(newFor + 50);
      await window.execute("pilotlight.settleSettings");
    }
  }

  /** The command also joins the service, or starts one. */
  untilSettingsAgree({ service }) {
    const inEditor = async ({ commands, workspace }, keys) => {
      await commands.executeCommand("pilotlight.settleSettings");
      return Object.fromEntries(keys.map((key) => [key, workspace.getConfiguration("pilotlight").get(key)]));
    };
    return expect.poll(() => this.window.inHost(inEditor, Object.keys(service))).toEqual(service);
  }

  async [Symbol.asyncDispose]() {
    await this.workbench[Symbol.asyncDispose]();
    // A service that hangs would never answer the request to stop.
    const pid = readRecord(this.sandbox.home)?.pid;
    const deadline = setTimeout(() => isAlive(pid) && process.kill(pid, "SIGKILL"), STOP_PATIENCE_MS);
    await this.sandbox[Symbol.asyncDispose]().finally(() => clearTimeout(deadline));
  }
}
