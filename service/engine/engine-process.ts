import { type ChildProcess, fork } from "node:child_process";
import { join } from "node:path";
import type { Duplex } from "node:stream";
import { SMALL_HEAP } from "../client/connect";
import { PilotlightError } from "../base/errors";
import { Deadlines } from "./deadlines";
import { StatePipe } from "./state-pipe";
import { STATE_PIPE, type WorkerCalls, type WorkerReply, type WorkerRequest } from "./worker-calls";

const STDERR_CHARACTERS_KEPT = 4000;
/** Its slow work is on other threads, so a process that answers nothing for this many beats is frozen. */
const SILENT_BEATS_MAX = 6;
const BEAT_MS = 5000;

const WORKER_ENVIRONMENT = {
  // On an abort, ggml would attach a debugger to print a backtrace, holding the GPU meanwhile.
  GGML_NO_BACKTRACE: "1",
  // Left to adapt, glibc serves blocks of up to 32 MiB from its heap and keeps them once freed.
  MALLOC_MMAP_THRESHOLD_: String(256 << 10),
};

export interface WorkerProgram {
  distFolder: string;
  nodePath: string;
  log: (line: string) => void;
}

export interface EngineProcessOptions {
  env?: NodeJS.ProcessEnv;
  /** Tests make time pass sooner. A beat always counts as `BEAT_MS`. */
  beatMs?: number;
}

interface PendingCall {
  request: WorkerRequest;
  /** Beats are counted, not time, since this process may have been paused too. */
  waitedMs: number;
  limitMs: number;
  resolve: (result: unknown) => void;
  reject: (error: Error) => void;
}

/** The service's end of an engine process. Every call settles, however the process ends. */
export class EngineProcess {
  readonly calls: WorkerCalls;
  readonly states: StatePipe;
  /** Resolves once the process is gone, to the error that its calls fail with. */
  readonly ended: Promise<PilotlightError>;

  private readonly child: ChildProcess;
  private readonly pending = new Map<number, PendingCall>();
  private readonly deadlines = new Deadlines();
  private readonly beatMs: number;
  private nextId = 0;
  private stderr = "";
  private beat?: NodeJS.Timeout;
  private silentBeats = 0;
  /** Why it was ended, if it was stuck. */
  private stuck?: string;

  constructor({ distFolder, nodePath, log }: WorkerProgram, { env, beatMs = BEAT_MS }: EngineProcessOptions = {}) {
    this.beatMs = beatMs;
    this.child = fork(join(distFolder, "worker.js"), {
      execPath: nodePath,
      // It only passes messages on, so an optimising compiler would cost memory for nothing.
      execArgv: [SMALL_HEAP, "--no-opt"],
      stdio: ["ignore", "ignore", "pipe", "ipc", "pipe"],
      env: { ...process.env, ...WORKER_ENVIRONMENT, ...env },
      // The service has no console, so Windows would open a window for this one. fork passes this on to spawn.
      ...{ windowsHide: true },
    });
    this.child.on("message", (reply: WorkerReply) => this.settle(reply));
    this.child.on("error", (error) => this.noteStderr(error.message));
    this.child.stderr?.setEncoding("utf8").on("data", (text: string) => this.noteStderr(text));

    this.ended = new Promise((resolve) => {
      this.child.on("close", (code, signal) => {
        clearTimeout(this.beat);
        const cause = this.stuck ?? signal ?? `exit code ${String(code)}`;
        if (this.stuck || !this.child.killed) log(`The engine process ended (${cause}). ${this.stderr}`.trim());
        const death = new PilotlightError("engine-died", {
          problem: `The engine process ended unexpectedly (${cause}).`,
          remedy: "The next request starts a new one. If this repeats, run `pilotlight doctor`.",
        });
        for (const call of this.pending.values()) call.reject(death);
        this.pending.clear();
        resolve(death);
      });
    });

    this.calls = new Proxy({} as WorkerCalls, {
      // Without the exception for `then`, awaiting this object would call the worker.
      get: (_, method: keyof WorkerCalls | "then") =>
        method === "then" ? undefined : (...args: unknown[]) => this.call(method, args),
    });
    this.states = new StatePipe(this.child.stdio[STATE_PIPE] as Duplex, this.calls);
  }

  get pid(): number | null {
    return this.child.pid ?? null;
  }

  async stop(): Promise<void> {
    this.child.kill("SIGKILL");
    await this.ended;
  }

  private async call(method: keyof WorkerCalls | "pulse", args: unknown[]): Promise<unknown> {
    if (!this.child.connected) throw await this.ended;
    const request = { id: this.nextId++, method, args } as WorkerRequest;
    return new Promise((resolve, reject) => {
      this.pending.set(request.id, { request, waitedMs: 0, limitMs: this.deadlines.limitMs(request), resolve, reject });
      this.child.send(request);
      this.beat ??= setTimeout(() => this.checkPulse(), this.beatMs).unref();
    });
  }

  /** Runs only while a call waits. */
  private checkPulse(): void {
    this.beat = undefined;
    const calls = [...this.pending.values()];
    if (calls.length === 0) return;
    for (const call of calls) call.waitedMs += BEAT_MS;

    // Calls take turns in the engine, so only the oldest can be blamed for its wait.
    const [oldest] = calls;
    if (++this.silentBeats > SILENT_BEATS_MAX) this.stuck = "it stopped answering";
    else if (oldest && oldest.waitedMs > oldest.limitMs) {
      this.stuck = `its ${oldest.request.method} call did not end within ${oldest.limitMs / 1000} s`;
    }
    if (this.stuck) this.child.kill("SIGKILL");
    // The worker has no such method, and its refusal is answer enough.
    else this.call("pulse", []).catch(() => undefined);
  }

  private settle(reply: WorkerReply): void {
    this.silentBeats = 0;
    const call = this.pending.get(reply.id);
    if (!call) return;
    const [oldest, next] = this.pending.values();
    if (call === oldest && next) next.waitedMs = 0;
    this.pending.delete(reply.id);
    if ("error" in reply) return call.reject(Object.assign(new Error(reply.error.message), { code: reply.error.code }));
    this.deadlines.noteDone(call.request, call.waitedMs);
    call.resolve(reply.result);
  }

  private noteStderr(text: string): void {
    this.stderr = (this.stderr + text).slice(-STDERR_CHARACTERS_KEPT);
  }
}
