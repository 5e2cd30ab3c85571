// A small extension that lets a test call the editor's API. A call returns once it has taken effect, and costs far less
// than the same step through the page. So it sets the scene, and what a test is about goes through the page.
import { once } from "node:events";
import { createServer } from "node:net";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { setTimeout as delay } from "node:timers/promises";
import { expect } from "vitest";
import { EditorWindow, Workbench } from "./workbench";

/** The editor shows at most three new notifications in this time, and files any more away unseen. */
const TOAST_BURST_MS = 800;

/** Runs in the extension host. It says which folder is open, and then answers a line with a line. */
function serveCalls(require, socketPath) {
  const vscode = require("vscode");
  const socket = require("node:net").connect(socketPath);
  const send = (message) => socket.write(`${JSON.stringify(message)}\n`);
  send({ folder: vscode.workspace.workspaceFolders?.[0].uri.fsPath });
  const lines = require("node:readline").createInterface(socket);
  lines.on("error", () => undefined);
  lines.on("line", async (line) => {
    const { id, source, args } = JSON.parse(line);
    try {
      send({ id, result: await new Function(`return ${source}`)()(vscode, ...args) });
    } catch (error) {
      send({ id, error: String(error.stack ?? error) });
    }
  });
}

/** One window's extension host. */
class Host {
  calls = new Map();
  callsMade = 0;

  constructor(socket, onGreeting) {
    this.socket = socket;
    const lines = createInterface(socket);
    lines.on("error", () => undefined);
    lines.on("line", (line) => {
      const message = JSON.parse(line);
      if (message.id) this.calls.get(message.id)(message);
      else onGreeting(message.folder);
    });
    socket.on("close", () => this.calls.forEach((settle) => settle({ error: "The extension host has ended." })));
  }

  async call(task, args) {
    if (this.socket.destroyed) throw new Error("The extension host has ended.");
    const id = ++this.callsMade;
    const answered = new Promise((resolve) => this.calls.set(id, resolve));
    this.socket.write(`${JSON.stringify({ id, source: String(task), args })}\n`);
    const { result, error } = await answered;
    this.calls.delete(id);
    if (error) throw new Error(error);
    return result;
  }
}

export class DrivenWorkbench extends Workbench {
  hosts = createServer((socket) => {
    const host = new Host(socket, (folder) => this.hosts.emit(`greeting ${folder}`, host));
  });

  launch({ otherExtensions = [], ...options }) {
    const socketPath = join(this.folder, "driver.sock");
    this.hosts.listen(socketPath);
    const driver = {
      name: "driver",
      activationEvents: ["onStartupFinished"],
      code: `exports.activate = () => (${serveCalls})(require, ${JSON.stringify(socketPath)});`,
    };
    return super.launch({ ...options, otherExtensions: [driver, ...otherExtensions] });
  }

  /** `load` opens a page on the project, or loads one again, and returns it. */
  async driveWindow(load) {
    const [[host], page] = await Promise.all([once(this.hosts, `greeting ${this.project}`), load()]);
    const window = new DrivenWindow(page, host, this.project);
    await window.statusItem.waitFor();
    return window;
  }

  async [Symbol.asyncDispose]() {
    this.hosts.close();
    await super[Symbol.asyncDispose]();
  }
}

class DrivenWindow extends EditorWindow {
  constructor(page, host, project) {
    super(page);
    this.host = host;
    this.project = project;
  }

  /** `task` is sent as text, so it can use only its arguments: the `vscode` module, and then `args`. */
  inHost(task, ...args) {
    return this.host.call(task, args);
  }

  execute(command, ...args) {
    return this.inHost(
      async ({ commands }, ...given) => void (await commands.executeCommand(...given)),
      command,
      ...args,
    );
  }

  /** The active document, with its line endings and without ghost text. */
  documentText = () => this.inHost(({ window }) => window.activeTextEditor.document.getText());

  /** Afterwards there is room for three more, however soon they come. */
  async clearNotices() {
    const toasts = this.page.locator(".notification-toast");
    const hadAny = (await toasts.count()) > 0;
    await this.execute("notifications.clearAll");
    if (hadAny) await delay(TOAST_BURST_MS);
  }

  /** Undefined removes it. */
  setUserSetting(key, value) {
    return this.inHost(({ workspace }, { key, value }) => workspace.getConfiguration().update(key, value, true), {
      key,
      value,
    });
  }

  async goToFile(name) {
    await this.inHost(
      ({ commands, Uri }, path) => commands.executeCommand("vscode.open", Uri.file(path), { preview: false }),
      join(this.project, name),
    );
    await this.untilEditorFocused();
  }

  /** A notebook is drawn over its editor, and not in it. */
  untilEditorFocused() {
    return this.page.locator(":is(.editor-instance, .notebookOverlay):focus-within").waitFor();
  }

  /** Auto-save must be off: with it a tab never shows as dirty, and an undo during one of its saves is never saved. */
  async saveAll(dirtyTabs) {
    const count = () => this.page.locator(".tab.dirty").count();
    await expect.poll(count).toBe(dirtyTabs);
    await this.execute("workbench.action.files.saveAll");
    await expect.poll(count).toBe(0);
  }

  /** The shell's first prompt, with the integration that tells the editor of commands. */
  untilPrompt() {
    return this.page.locator(".terminal-wrapper.active .terminal-command-decoration").first().waitFor();
  }

  async typeInNewTerminal(line) {
    await this.execute("workbench.action.terminal.new");
    await this.untilPrompt();
    await this.page.keyboard.type(`${line}\n`);
  }

  async runInTerminal(line) {
    // The editor misses the output of a command that ends at once.
    await this.typeInNewTerminal(`sleep 1; ${line}`);
    await this.page.locator(".terminal-command-decoration.codicon-terminal-decoration-success").waitFor();
    await this.execute("workbench.action.closePanel");
  }
}
