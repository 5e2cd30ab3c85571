// Model commands and downloads run in the command-line program, so hashing and converting never block the editor or the service.
import { execFile } from "node:child_process";
import { homedir } from "node:os";
import { createInterface } from "node:readline";
import { promisify } from "node:util";
import { type Disposable, type ExtensionContext, workspace } from "vscode";
import { PilotlightError, type Problem } from "../../service/base/errors";
import type { CudaState } from "../../service/protocol/cuda";
import type { Advice, ModelListing, Offer, Outcome, PullProgress } from "../../service/protocol/models";
import { KEY_VARIABLE, type ServerKeys } from "../../service/protocol/team";

export const TOKEN_KEY = "huggingFaceToken";

export type OnProgress = (progress: PullProgress) => void;

interface RunOptions {
  signal?: AbortSignal;
  env?: NodeJS.ProcessEnv;
  onLine?: (line: string) => void;
}

interface Printed {
  stdout?: string;
  stderr?: string;
}

export class ModelsCli implements Disposable {
  private readonly closing = new AbortController();

  constructor(
    private readonly context: ExtensionContext,
    private readonly onSettingsWritten: () => void,
  ) {}

  /** With `check`, it waits for llama.cpp to say whether it can load each model. Use that before offering them. */
  list({ check = false } = {}): Promise<ModelListing[]> {
    return this.query("list", ...(check ? ["--check"] : []));
  }

  recommend(): Promise<Advice> {
    return this.query("recommend");
  }

  files(repository: string): Promise<Offer[]> {
    return this.query("files", "--", repository);
  }

  show(path: string): Promise<string> {
    return this.run(["models", "show", "--", path]);
  }

  async folder(): Promise<string> {
    return (await this.run(["models", "folder"])).replace(/\n$/, "");
  }

  pull(name: string, signal: AbortSignal, onProgress: OnProgress): Promise<Outcome> {
    return this.change(["pull", "--", name], { signal, onLine: progressLines(onProgress) });
  }

  async cudaState(): Promise<CudaState> {
    return JSON.parse(await this.run(["cuda", "status", "--json"])) as CudaState;
  }

  async install(part: "cuda" | "runtime", signal: AbortSignal, onProgress: OnProgress): Promise<Outcome> {
    const printed = await this.run([part, "install", "--json"], { signal, onLine: progressLines(onProgress) });
    return JSON.parse(lastLineOf(printed)) as Outcome;
  }

  async change([command, ...args]: [string, ...string[]], options?: RunOptions): Promise<Outcome> {
    const outcome = JSON.parse(lastLineOf(await this.run(["models", command, "--json", ...args], options))) as Outcome;
    if (Object.keys(outcome.settings).length > 0) this.onSettingsWritten();
    return outcome;
  }

  /** What `pilotlight doctor` printed, even if it exited with an error. */
  async doctor(keys: ServerKeys): Promise<string> {
    const pairs = Object.entries(keys).map(([origin, key]) => `${origin}=${key}`);
    const env = pairs.length > 0 ? { [KEY_VARIABLE]: pairs.join(" ") } : {};
    const { stdout = "", stderr = "" } = await this.execute(["doctor"], { env }).catch(
      (error: unknown) => error as Printed,
    );
    return `${stdout}\n${stderr}`;
  }

  dispose(): void {
    this.closing.abort();
  }

  private async query<T>(command: string, ...args: string[]): Promise<T> {
    return JSON.parse(await this.run(["models", command, "--json", ...args])) as T;
  }

  private async run(args: string[], options: RunOptions = {}): Promise<string> {
    try {
      return (await this.execute(args, options)).stdout ?? "";
    } catch (error) {
      throw explain(error);
    }
  }

  private async execute(args: string[], { signal = this.closing.signal, onLine, env }: RunOptions): Promise<Printed> {
    const running = promisify(execFile)(process.execPath, [this.context.asAbsolutePath("dist/cli.js"), ...args], {
      // Not wherever the editor was started: Windows looks for programs in the working folder first.
      cwd: homedir(),
      env: { ...(await this.environment()), ...env },
      signal: AbortSignal.any([signal, this.closing.signal]),
      maxBuffer: Infinity,
      windowsHide: true,
    });
    if (onLine && running.child.stdout) createInterface(running.child.stdout).on("line", onLine);
    return running;
  }

  /** The editor's proxy settings and stored token outrank the environment that it was started in. */
  private async environment(): Promise<NodeJS.ProcessEnv> {
    const http = workspace.getConfiguration("http");
    // Not `get`: a workspace must not choose where the token goes.
    const proxy = http.inspect<string>("proxy")?.globalValue;
    const exceptions = http.inspect<string[]>("noProxy")?.globalValue?.join();
    const token = await this.context.secrets.get(TOKEN_KEY);
    const env: NodeJS.ProcessEnv = { ...process.env, ELECTRON_RUN_AS_NODE: "1" };
    if (proxy) env.http_proxy = env.https_proxy = proxy;
    if (exceptions) env.no_proxy = exceptions;
    if (token) env.HF_TOKEN = token;
    return env;
  }
}

function progressLines(onProgress: OnProgress): (line: string) => void {
  return (line) => {
    const printed = JSON.parse(line) as PullProgress | Outcome;
    if ("phase" in printed) onProgress(printed);
  };
}

function lastLineOf(text: string): string {
  return text.trimEnd().split("\n").at(-1) ?? "";
}

function explain(error: unknown): unknown {
  const { stdout = "", stderr = "" } = error as Printed;
  const line = lastLineOf(stdout);
  if (!line.startsWith('{"error":')) {
    const said = /^pilotlight: (.+)/m.exec(stderr)?.[1];
    return said ? new PilotlightError("internal", { problem: said, remedy: "" }) : error;
  }
  const problem = (JSON.parse(line) as { error: Problem }).error;
  return new PilotlightError(problem.code, problem);
}
