import { type ChildProcess, fork, type ForkOptions, type SpawnOptions } from "node:child_process";
import { join } from "node:path";
import type { Duplex } from "node:stream";
import { type BirpcReturn, createBirpc } from "birpc";
import { PilotlightError } from "../base/errors";
import { CallWatchdog } from "./call-watchdog";
import type { Engine } from "./engine";
import { RunLink } from "./run-link";
import { StatePipe } from "./state-pipe";
import { type EngineEvents, STATE_PIPE, withErrorRestored, type WorkerCall, type WorkerCalls } from "./worker-calls";

const STDERR_CHARACTERS_KEPT = 4000;

const WORKER_ENVIRONMENT = {
  // On an abort, ggml would attach a debugger to print a backtrace, holding the GPU meanwhile.
  GGML_NO_BACKTRACE: "1",
  // Left to adapt, glibc serves blocks of up to 32 MiB from its heap and keeps them once freed.
  MALLOC_MMAP_THRESHOLD_: String(256 << 10),
  // Asks for huge pages, without which most of the time to make a KV cache is page faults. The user's own tunables win.
  GLIBC_TUNABLES: ["glibc.malloc.hugetlb=1", process.env.GLIBC_TUNABLES].filter(Boolean).join(":"),
  // Node reads these certificates as it starts, which takes longer than all the rest. The engine connects to nothing.
  NODE_EXTRA_CA_CERTS: undefined,
};

export interface WorkerProgram {
  distFolder: string;
  nodePath: string;
  log: (line: string) => void;
}

export interface EngineProcessOptions {
  env?: NodeJS.ProcessEnv;
  /** See `CallWatchdogOptions`. */
  beatMs?: number;
}

/** The service's end of an engine process. Every call settles, however the process ends. */
export class EngineProcess {
  readonly calls: Omit<WorkerCalls, "step"> & Pick<Engine, "step">;
  readonly states: StatePipe;
  /** Resolves once the process is gone, to the error that its calls fail with. */
  readonly ended: Promise<PilotlightError>;

  private readonly child: ChildProcess;
  private stderr = "";
  /** Set if the watchdog had the process killed. */
  private stuckReason?: string;

  constructor(program: WorkerProgram, { env, beatMs }: EngineProcessOptions = {}) {
    this.child = forkWorker(program, env);
    this.child.on("error", (error) => this.noteStderr(error.message));
    this.child.stderr?.setEncoding("utf8").on("data", (text: string) => this.noteStderr(text));

    const watchdog = new CallWatchdog({
      beatMs,
      ping: () => void this.calls.ping().catch(() => undefined),
      onStuck: (reason) => {
        this.stuckReason = reason;
        this.child.kill("SIGKILL");
      },
    });
    const runs = new RunLink();
    const rpc = this.connect(watchdog, { picked: runs.picked });
    const step: Engine["step"] = (feeds, run) => runs.step(rpc, feeds, run);
    this.calls = Object.setPrototypeOf({ step }, rpc) as typeof this.calls;
    this.states = new StatePipe(this.child.stdio[STATE_PIPE] as Duplex, rpc);

    this.ended = new Promise((resolve) => {
      this.child.on("close", (code, signal) => {
        const cause = this.stuckReason ?? signal ?? `exit code ${String(code)}`;
        const wasStopped = this.child.killed && !this.stuckReason;
        if (!wasStopped) program.log(`The engine process ended (${cause}). ${this.stderr}`.trim());
        const death = new PilotlightError("engine-died", {
          problem: wasStopped ? "The engine process was stopped." : `The engine process ended unexpectedly (${cause}).`,
          remedy: "The next request starts a new one. If this repeats, run `pilotlight doctor`.",
        });
        void rpc.$rejectPendingCalls(({ reject }) => reject(death));
        resolve(death);
      });
    });
  }

  get pid(): number | null {
    return this.child.pid ?? null;
  }

  /** The end of what it has printed. */
  get lastWords(): string {
    return this.stderr;
  }

  async stop(): Promise<void> {
    this.child.kill("SIGKILL");
    await this.ended;
  }

  private connect(watchdog: CallWatchdog, events: EngineEvents): BirpcReturn<WorkerCalls, EngineEvents> {
    return createBirpc<WorkerCalls, EngineEvents>(events, {
      post: (message: object) => this.child.send(message),
      on: (receive) => void this.child.on("message", receive),
      deserialize: withErrorRestored,
      // One fixed timeout would not suit both a step and a load. The watchdog has a deadline for each.
      timeout: -1,
      onRequest: ({ m: method, a: args }, send) =>
        this.child.connected ? watchdog.watch({ method, args } as WorkerCall, send()) : this.failOnceEnded(),
    });
  }

  private async failOnceEnded(): Promise<never> {
    throw await this.ended;
  }

  private noteStderr(text: string): void {
    this.stderr = (this.stderr + text).slice(-STDERR_CHARACTERS_KEPT);
  }
}

function forkWorker({ distFolder, nodePath }: WorkerProgram, env?: NodeJS.ProcessEnv): ChildProcess {
  // fork passes its options on to spawn, though its type does not list them all.
  const options: ForkOptions & SpawnOptions = {
    execPath: nodePath,
    // None of the service's. The worker sets its own.
    execArgv: [],
    stdio: ["ignore", "ignore", "pipe", "ipc", "pipe"],
    env: { ...process.env, ...WORKER_ENVIRONMENT, ...env },
    // The service has no console, so Windows would open a window for this process.
    windowsHide: true,
  };
  return fork(join(distFolder, "worker.js"), options);
}
