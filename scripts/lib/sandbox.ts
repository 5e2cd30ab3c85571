import { execFile, spawn } from "node:child_process";
import { mkdtempSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { findHome, type Home } from "../../service/base/home";
import { stopService } from "../../service/cli/stop";
import { askService, connectToService } from "../../service/client/connect";
import { GetStatus, type Status } from "../../service/protocol/messages";
import { distFolder } from "../paths";
import { LspClient } from "./lsp-client";

export interface CliResult {
  code: number;
  stdout: string;
  stderr: string;
}

/** A throwaway PILOTLIGHT_HOME, and so a service of its own, driven through the built command. */
export class Sandbox implements AsyncDisposable {
  readonly home: Home = findHome(mkdtempSync(join(tmpdir(), "pilotlight-")));
  readonly env: NodeJS.ProcessEnv;
  private readonly clients: LspClient[] = [];

  constructor(
    private settings: Record<string, unknown> = {},
    env: NodeJS.ProcessEnv = {},
  ) {
    this.env = { ...process.env, ...env, PILOTLIGHT_HOME: this.home.folder };
    this.configure({});
    // CUDA support is a download into a home, so one that is asked to use it borrows the user's.
    if (settings["engine.backend"] === "cuda")
      symlinkSync(join(findHome().folder, "cuda"), join(this.home.folder, "cuda"));
  }

  configure(changes: Record<string, unknown>): void {
    this.settings = { ...this.settings, ...changes };
    writeFileSync(this.home.settings, JSON.stringify(this.settings, null, 2));
  }

  writeFile(name: string, content: string | Uint8Array): string {
    const path = join(this.home.folder, name);
    writeFileSync(path, content);
    return path;
  }

  cli(...args: string[]): Promise<CliResult> {
    return this.pipe("", ...args);
  }

  pipe(input: string | Uint8Array, ...args: string[]): Promise<CliResult> {
    return new Promise((resolve) => {
      execFile(process.execPath, [join(distFolder, "cli.js"), ...args], { env: this.env }, (error, stdout, stderr) => {
        resolve({ code: error ? Number(error.code ?? 1) : 0, stdout, stderr });
      })
        .stdin?.on("error", () => undefined)
        .end(input);
    });
  }

  /** Asks a running service directly, since a poll that started the command each time would take a whole core. */
  async status(): Promise<Status> {
    const live = await askService(this.home, (connection) => connection.sendRequest(GetStatus));
    return live ?? (JSON.parse((await this.cli("status", "--json")).stdout) as Status);
  }

  /** A client on the service's socket. The service is started if need be. */
  async connect(settings: Record<string, unknown> = {}, folders?: string[]): Promise<LspClient> {
    const socket = await connectToService(this.home, distFolder, this.env);
    return this.initialize(LspClient.onSocket(socket), settings, folders);
  }

  /** The same through `pilotlight lsp`, which costs one more process. */
  connectThroughBridge(settings: Record<string, unknown> = {}, folders?: string[]): Promise<LspClient> {
    const bridge = spawn(process.execPath, [join(distFolder, "cli.js"), "lsp"], { env: this.env });
    return this.initialize(LspClient.onBridge(bridge), settings, folders);
  }

  /**
   * Unless `settings` say otherwise, the client is shown every guess, since random weights are sure of nothing, and
   * always gets the full prompt, so that its answers do not depend on how busy the machine is.
   */
  private async initialize(
    client: LspClient,
    settings: Record<string, unknown>,
    folders?: string[],
  ): Promise<LspClient> {
    this.clients.push(client);
    await client.initialize({ "completion.minConfidence": 0, "completion.shortPrompt": "never", ...settings }, folders);
    return client;
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await Promise.all(this.clients.map((client) => client.close()));
    await askService(this.home, stopService);
    rmSync(this.home.folder, { recursive: true, force: true });
  }
}
