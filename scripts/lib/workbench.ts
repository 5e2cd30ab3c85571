// A real VS Code workbench with no desktop: code-server in headless Chromium.
import { type ChildProcess, execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { dirname, isAbsolute, join } from "node:path";
import { createInterface } from "node:readline";
import pRetry from "p-retry";
import { type BrowserContext, chromium, type Page } from "playwright-core";
import which from "which";
import { buildFolder, developerCache } from "../paths";

export const CODE_SERVER = process.env.PILOTLIGHT_CODE_SERVER ?? join(developerCache, "code-server");
/** The headless shell has no browser around the page, and so opens a workbench with a quarter less work. */
export const CHROMIUM =
  process.env.PILOTLIGHT_CHROMIUM ??
  which.sync("chromium-headless-shell", { nothrow: true }) ??
  which.sync("chromium", { nothrow: true }) ??
  undefined;

export const QUIET_WORKBENCH = {
  "workbench.startupEditor": "none",
  "workbench.secondarySideBar.defaultVisibility": "hidden",
  "chat.disableAIFeatures": true,
  "telemetry.telemetryLevel": "off",
  "files.autoSave": "off",
  "workbench.editor.useModal": "off",
  // A setting and not the server's flag, so that a later window can be opened with trust turned on.
  "security.workspace.trust.enabled": false,
  "security.workspace.trust.startupPrompt": "never",
  "extensions.autoCheckUpdates": false,
  "extensions.autoUpdate": false,
  "typescript.disableAutomaticTypeAcquisition": true,
  // Otherwise each window reads every process's open files, over and over.
  "remote.autoForwardPorts": false,
  // A tooltip under the resting mouse would cover what is to be clicked next.
  "workbench.hover.delay": 3_600_000,
  "editor.hover.enabled": "off",
  // Work in the background that no test looks at.
  "workbench.localHistory.enabled": false,
  "git.autorefresh": false,
  "scm.diffDecorations": "none",
  "files.hotExit": "off",
  "json.schemaDownload.enable": false,
  "extensions.ignoreRecommendations": true,
  "workbench.editor.languageDetection": false,
  "workbench.tips.enabled": false,
  "explorer.autoReveal": false,
  "editor.experimental.asyncTokenization": false,
  "editor.folding": false,
  "editor.links": false,
  "editor.codeLens": false,
  "editor.inlayHints.enabled": "off",
  "editor.selectionHighlight": false,
  "editor.semanticHighlighting.enabled": false,
  "editor.unicodeHighlight.ambiguousCharacters": false,
  "editor.unicodeHighlight.invisibleCharacters": false,
  "terminal.integrated.enablePersistentSessions": false,
  "terminal.integrated.suggest.enabled": false,
  // With no GPU, every frame is painted on the cores that the test needs.
  "workbench.reduceMotion": "on",
  "editor.cursorBlinking": "solid",
  "editor.minimap.enabled": false,
  "editor.stickyScroll.enabled": false,
  "editor.occurrencesHighlight": "off",
  "editor.colorDecorators": false,
  "breadcrumbs.enabled": false,
  "terminal.integrated.gpuAcceleration": "off",
  "terminal.integrated.stickyScroll.enabled": false,
  // One TypeScript server gives the same answers as two.
  "typescript.tsserver.useSyntaxServer": "never",
};
export const VIEWPORT = { width: 1100, height: 560 };
const QUIET_BROWSER = ["gpu", "quic", "background-networking", "component-update", "sync"].map(
  (part) => `--disable-${part}`,
);
/**
 * A page lives too briefly to repay the optimising compilers. With lazy source positions, its first stack trace
 * parses the workbench's 16 MB a second time.
 */
const V8_FLAGS =
  "--no-maglev --no-turbofan --no-enable-lazy-source-positions --no-flush-bytecode --min-semi-space-size=32";

/** An extension made on the spot. Any other keys go into its manifest. */
interface OtherExtension {
  name: string;
  code?: string;
}

export interface WorkbenchOptions {
  env: NodeJS.ProcessEnv;
  vsix?: string;
  files?: Record<string, string>;
  settings?: Record<string, unknown>;
  /** The editor's own extensions to keep, by folder name. By default, all of them. */
  builtIns?: string[];
  otherExtensions?: OtherExtension[];
  /** Who the editor runs as. This needs root. */
  user?: { uid: number; gid: number };
}

export function writeFiles(folder: string, files: Record<string, string>): void {
  mkdirSync(folder, { recursive: true });
  for (const [name, text] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), text);
  }
}

/** Fills `folder` with what the editor takes for its own extensions, which need no packing or installing. */
function writeBuiltIns(folder: string, editor: string, { builtIns, otherExtensions = [] }: WorkbenchOptions): void {
  const shipped = join(editor, "share/code-server/lib/vscode/extensions");
  mkdirSync(folder);
  for (const name of builtIns ? ["node_modules", ...builtIns] : readdirSync(shipped))
    symlinkSync(join(shipped, name), join(folder, name));
  for (const { code = "", ...identity } of otherExtensions) {
    const manifest = { publisher: "test", version: "1.0.0", engines: { vscode: "^1.104.0" }, main: "main.js" };
    writeFiles(join(folder, identity.name), {
      "package.json": JSON.stringify({ ...manifest, activationEvents: [], ...identity }),
      "main.js": code,
    });
  }
}

/**
 * The palette closes when it loses the focus, and an earlier command may yet move that, so this opens it again as a
 * user would. Seeing the row and clicking it are one step in the page, so that nothing is run twice.
 */
export async function runFromPalette(page: Page, title: string): Promise<void> {
  const patience = { timeout: 5000 };
  const rows = page.locator(".quick-input-list .monaco-list-row", { hasText: title });
  const attempt = async (): Promise<void> => {
    await page.keyboard.press("F1");
    await page.locator(".quick-input-box input").fill(`>${title}`, patience);
    await rows.first().waitFor(patience);
    await rows.evaluateAll(([row]: { checkVisibility(): boolean; click(): void }[]) => {
      if (!row?.checkVisibility()) throw new Error("The palette has closed.");
      row.click();
    });
  };
  await pRetry(attempt, { retries: 11, minTimeout: 50, factor: 1 });
}

/** The process may have ended already. */
function signal(pid: number, name: NodeJS.Signals): void {
  try {
    process.kill(pid, name);
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== "ESRCH") throw error;
  }
}

export class Workbench {
  readonly folder = mkdtempSync(join(tmpdir(), "pilotlight-workbench-"));
  readonly project = join(this.folder, "project");
  readonly userSettings = join(this.folder, "data", "User", "settings.json");
  host?: string;
  browser?: BrowserContext;
  private server?: ChildProcess;
  private browserPid?: number;

  /** `name` is that of the screenshot which is taken at the end. */
  constructor(public name: string = "workbench") {}

  async launch(options: WorkbenchOptions): Promise<this> {
    const settings = { ...QUIET_WORKBENCH, ...options.settings };
    writeFiles(dirname(this.userSettings), { "settings.json": JSON.stringify(settings) });
    writeFiles(this.project, options.files ?? {});
    await this.startServer(options);
    // A profile on disk has a cache that is large enough for the workbench's script.
    this.browser = await chromium.launchPersistentContext(join(this.folder, "browser"), {
      executablePath: CHROMIUM,
      args: [...QUIET_BROWSER, `--js-flags=${V8_FLAGS}`],
      viewport: VIEWPORT,
    });
    this.browser.setDefaultTimeout(Number(process.env.PILOTLIGHT_PATIENCE_MS ?? 60_000));
    [this.browserPid] = await this.browserPids("browser");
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

  /** `folder` is a path, or the URI of a folder that some extension provides. */
  async openPage(file: string, folder: string = this.project): Promise<Page> {
    if (!this.browser) throw new Error("The workbench has not been launched.");
    const page = this.browser.pages().find((each) => each.url() === "about:blank") ?? (await this.browser.newPage());
    const uri = isAbsolute(folder) ? this.remote(join(folder, file)) : `${folder}/${file}`;
    await page.goto(this.url([["openFile", uri]], folder));
    return page;
  }

  /** Holds every window still, as a busy machine or a poor network can, until the result is disposed of. */
  async freezeWindows(): Promise<Disposable> {
    const pids = await this.browserPids("renderer");
    for (const pid of pids) signal(pid, "SIGSTOP");
    return { [Symbol.dispose]: () => pids.forEach((pid) => signal(pid, "SIGCONT")) };
  }

  /** Ends every window with no chance to say goodbye. */
  async killWindows(): Promise<void> {
    if (this.browserPid) signal(this.browserPid, "SIGKILL");
    this.browserPid = undefined;
    await this.browser?.close().catch(() => undefined);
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

  private async startServer(options: WorkbenchOptions): Promise<void> {
    const { env, vsix, user } = options;
    const { folder } = this;
    // Another user may not be able to enter root's home.
    const editor = user ? join(folder, "code-server") : CODE_SERVER;
    if (user) {
      execFileSync("chown", ["-R", `${user.uid}:${user.gid}`, folder]);
      execFileSync("cp", ["-R", CODE_SERVER, editor]);
    }
    writeBuiltIns(join(folder, "built-in"), editor, options);

    const node = join(editor, "bin", "node");
    const base = [
      join(editor, "share/code-server/out/node/entry.js"),
      `--user-data-dir=${join(folder, "data")}`,
      `--extensions-dir=${join(folder, "extensions")}`,
      `--builtin-extensions-dir=${join(folder, "built-in")}`,
    ];
    // Without VSCODE_CLI the editor takes its PATH from a login shell, and not from `env`.
    const own = { HOME: folder, TMPDIR: folder, EXTENSIONS_GALLERY: "{}", VSCODE_CLI: "1" };
    const processOptions = { ...user, cwd: folder, env: { ...env, ...own } };
    if (vsix) execFileSync(node, [...base, "--install-extension", vsix], processOptions);

    const flags = ["telemetry", "update-check", "proxy"].map((part) => `--disable-${part}`);
    const server = spawn(node, [...base, "--bind-addr", "127.0.0.1:0", "--auth", "none", ...flags], {
      ...processOptions,
      detached: true,
      stdio: ["ignore", "pipe", "ignore"],
    });
    this.server = server;
    for await (const line of createInterface(server.stdout)) {
      this.host = /listening on http:\/\/(127\.0\.0\.1:\d+)/.exec(line)?.[1];
      if (this.host) break;
    }
    server.stdout.resume();
  }

  private async browserPids(kind: "browser" | "renderer"): Promise<number[]> {
    const session = await this.browser?.browser()?.newBrowserCDPSession();
    if (!session) throw new Error("The workbench has not been launched.");
    const { processInfo } = await session.send("SystemInfo.getProcessInfo");
    await session.detach();
    return processInfo.filter(({ type }) => type === kind).map(({ id }) => id);
  }
}
