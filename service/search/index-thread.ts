import { Worker } from "node:worker_threads";
import { type BirpcReturn, createBirpc } from "birpc";
import { messageOf, PilotlightError } from "../base/errors";
import { log } from "../privacy/log";
import type { IndexCalls, ThreadData } from "./index-calls";
import { allowOptimizingWebAssembly } from "./optimizing";

/** V8 lets garbage grow in proportion to these, and their defaults follow the machine's memory. */
const HEAP_LIMITS = { maxYoungGenerationSizeMb: 6, maxOldGenerationSizeMb: 192 };

/** The service's end of the thread that holds the indexes. Ending it frees all their memory. */
export class IndexThread implements Disposable {
  readonly calls: BirpcReturn<IndexCalls>;
  hasEnded = false;

  private readonly worker: Worker;

  constructor(program: string, workerData: ThreadData) {
    const worker = (this.worker = new Worker(program, { workerData, resourceLimits: HEAP_LIMITS }));
    this.calls = createBirpc<IndexCalls>(
      {},
      { post: (data) => worker.postMessage(data), on: (listener) => worker.on("message", listener), timeout: -1 },
    );
    worker.on("error", (error) => this.fail(error));
    worker.unref();
  }

  /** Indexes these folders, and forgets all others. */
  keep(roots: string[]): void {
    this.calls.keep(roots).catch((error: unknown) => this.fail(error));
  }

  [Symbol.dispose](): void {
    this.end("was closed");
  }

  private fail(error: unknown): void {
    if (!this.hasEnded) log(error);
    this.end(`failed: ${messageOf(error)}`);
  }

  private end(how: string): void {
    this.hasEnded = true;
    void this.worker.terminate().then(() => allowOptimizingWebAssembly(true));
    this.calls.$close(
      new PilotlightError("service-unavailable", {
        problem: `The project's index ${how}.`,
        remedy: "Search again. If it repeats, list the project's generated files in .pilotlightignore.",
      }),
    );
  }
}
