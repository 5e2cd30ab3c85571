// A real VS Code workbench with no desktop: code-server in headless Chromium.
import { type ChildProcess, execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, readFileSync, writeFileSync } from "node:fs";
import { rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { type BrowserContext, type BrowserServer, chromium, type Page } from "playwright-core";
import which from "which";
import { buildFolder, developerCache } from "../paths";

export const CODE_SERVER = process.env.PILOTLIGHT_CODE_SERVER ?? join(developerCache, "code-server");
/** The headless shell has no browser around the page, and so opens a workbench with a quarter less work. */
export const CHROMIUM =
  process.env.PILOTLIGHT_CHROMIUM ??
  which.sync("chromium-headless-shell", { nothrow: true }) ??
  which.sync("chromium", { nothrow: true }) ??
  undefined;

const QUIET_WORKBENCH = {
  "workbench.startupEditor": "none",
  "workbench.secondarySideBar.defaultVisibility": "hidden",
  "chat.disableAIFeatures": true,
  "telemetry.telemetryLevel": "off",
  "files.autoSave": "off",
  "security.workspace.trust.startupPrompt": "never",
  "extensions.autoCheckUpdates": false,
  "extensions.autoUpdate": false,
  "typescript.disableAutomaticTypeAcquisition": true,
  // With no GPU, every frame is painted on the cores that the test needs.
  "workbench.reduceMotion": "on",
  "editor.cursorBlinking": "solid",
  "editor.minimap.enabled": false,
  "editor.stickyScroll.enabled": false,
  "editor.occurrencesHighlight": "off",
  "editor.colorDecorators": false,
  "breadcrumbs.enabled": false,
  // One TypeScript server gives the same answers as two.
  "typescript.tsserver.useSyntaxServer": "never",
};
const QUIET_BROWSER = ["gpu", "quic", "background-networking", "component-update", "sync"].map(
  (part) => `--disable-${part}`,
);

/** Any other keys go into its manifest. */
interface OtherExtension {
  code?: string;
}

export interface WorkbenchOptions {
  env: NodeJS.ProcessEnv;
  vsix?: string;
  files?: Record<string, string>;
  settings?: Record<string, unknown>;
  otherExtension?: OtherExtension;
  isTrusted?: boolean;
  /** Who the editor runs as. This needs root. */
  user?: { uid: number; gid: number };
}

async function packOther({ code = "", ...identity }: OtherExtension, folder: string): Promise<string> {
  const cwd = mkdtempSync(join(folder, "other-"));
  const manifest = {
    version: "1.0.0",
    engines: { vscode: "^1.104.0" },
    main: "main.js",
    activationEvents: ["onUri"],
    ...identity,
  };
  writeFileSync(join(cwd, "package.json"), JSON.stringify({ ...manifest, files: ["main.js", "package.json"] }));
  writeFileSync(join(cwd, "main.js"), code);
  const packagePath = `${cwd}.vsix`;
  const { createVSIX } = await import("@vscode/vsce");
  await createVSIX({ cwd, packagePath, dependencies: false, allowMissingRepository: true, skipLicense: true });
  return packagePath;
}

export class Workbench {
  readonly folder = mkdtempSync(join(tmpdir(), "pilotlight-workbench-"));
  readonly project = join(this.folder, "project");
  host?: string;
  server?: ChildProcess;
  browserServer?: BrowserServer;
  browser?: BrowserContext;

  constructor(private readonly name: string = "workbench") {}

  async launch({
    env,
    vsix,
    files = {},
    settings,
    otherExtension,
    isTrusted = true,
    user,
  }: WorkbenchOptions): Promise<this> {
    const { folder, project } = this;
    mkdirSync(join(folder, "data", "User"), { recursive: true });
    writeFileSync(join(folder, "data", "User", "settings.json"), JSON.stringify({ ...QUIET_WORKBENCH, ...settings }));
    mkdirSync(project);
    for (const [name, text] of Object.entries(files)) {
      mkdirSync(join(project, name, ".."), { recursive: true });
      writeFileSync(join(project, name), text);
    }

    // Another user may not be able to enter root's home.
    const editor = user ? join(folder, "code-server") : CODE_SERVER;
    if (user) {
      execFileSync("chown", ["-R", `${user.uid}:${user.gid}`, folder]);
      execFileSync("cp", ["-R", CODE_SERVER, editor]);
    }
    const node = join(editor, "bin", "node");
    const base = [join(editor, "share/code-server/out/node/entry.js"), "--user-data-dir", join(folder, "data")];
    base.push("--extensions-dir", join(folder, "extensions"));
    // Without VSCODE_CLI the editor takes its PATH from a login shell, and not from `env`.
    const own = { HOME: folder, TMPDIR: folder, EXTENSIONS_GALLERY: "{}", VSCODE_CLI: "1" };
    const options = { ...user, cwd: folder, env: { ...env, ...own } };
    if (vsix) execFileSync(node, [...base, "--install-extension", vsix], options);
    if (otherExtension)
      execFileSync(node, [...base, "--install-extension", await packOther(otherExtension, folder)], options);

    const flags = ["telemetry", "update-check", "proxy"].map((part) => `--disable-${part}`);
    if (isTrusted) flags.push("--disable-workspace-trust");
    const server = spawn(node, [...base, "--bind-addr", "127.0.0.1:0", "--auth", "none", ...flags], {
      ...options,
      detached: true,
      stdio: ["ignore", "pipe", "ignore"],
    });
    this.server = server;
    for await (const line of createInterface(server.stdout)) {
      this.host = /listening on http:\/\/(127\.0\.0\.1:\d+)/.exec(line)?.[1];
      if (this.host) break;
    }
    server.stdout.resume();
    this.browserServer = await chromium.launchServer({
      executablePath: CHROMIUM,
      args: QUIET_BROWSER,
      host: "127.0.0.1",
    });
    const browser = await chromium.connect(this.browserServer.wsEndpoint());
    this.browser = await browser.newContext({ viewport: { width: 1100, height: 560 } });
    return this;
  }

  read(file: string): string {
    return readFileSync(join(this.project, file), "utf8");
  }

  remote(path: string): string {
    return `vscode-remote://${String(this.host)}${path}`;
  }

  url(payload: string[][], folder: string = this.project): string {
    return `http://${String(this.host)}/?${new URLSearchParams({ folder, payload: JSON.stringify(payload) }).toString()}`;
  }

  /** `virtualFolder` is the URI of a folder that some extension provides. */
  async openPage(file: string, virtualFolder?: string): Promise<Page> {
    if (!this.browser) throw new Error("The workbench has not been launched.");
    const page = await this.browser.newPage();
    page.setDefaultTimeout(Number(process.env.PILOTLIGHT_PATIENCE_MS ?? 60_000));
    const uri = virtualFolder ? `${virtualFolder}/${file}` : this.remote(join(this.project, file));
    await page.goto(this.url([["openFile", uri]], virtualFolder));
    return page;
  }

  /** Holds every window still, as a busy machine or a poor network can, until the result is disposed of. */
  freezeWindows(): Disposable {
    const browserPid = this.browserServer?.process().pid;
    if (!browserPid) throw new Error("The workbench has not been launched.");
    process.kill(-browserPid, "SIGSTOP");
    return { [Symbol.dispose]: () => void process.kill(-browserPid, "SIGCONT") };
  }

  /** Ends every window with no chance to say goodbye. */
  async killWindows(): Promise<void> {
    await this.browserServer?.kill();
  }

  async [Symbol.asyncDispose](): Promise<void> {
    // What a failed test was looking at.
    const [page] = this.browser?.pages() ?? [];
    const path = join(buildFolder, "screenshots", `${this.name}-last.png`);
    await page?.screenshot({ path, timeout: 3000 }).catch(() => undefined);
    await this.killWindows();
    if (this.server?.pid) {
      process.kill(-this.server.pid, "SIGKILL");
      await once(this.server, "exit");
    }
    // A terminal's shell may still be writing its history.
    await rm(this.folder, { recursive: true, force: true, maxRetries: 5 });
  }
}
