// The engine process: the only kind that loads an addon. It may die at any time.
import { read, writeFile } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { setFlagsFromString } from "node:v8";
import { createBirpc } from "birpc";
import { loadAddon, loadTemplateAddon, type NativeBuffers, type NativeEngine } from "./addon";
import type { Choice, Feed } from "./engine";
import { templateCalls } from "./template-calls";
import { ThreadCount } from "./thread-count";
import { type EngineEvents, type RunOrder, STATE_PIPE, withErrorAsData, type WorkerCalls } from "./worker-calls";

const CHUNK_BYTES = 256 << 10;
/** A report wakes both processes, which costs a step about a fifth of a millisecond where no core is free. */
const REPORT_MS = 4;

// This process only passes messages on, so a growing heap or an optimising compiler would cost memory for nothing.
// On the command line, any such flag makes Node compile its own modules afresh, which slows its start by a quarter.
setFlagsFromString("--optimize-for-size --no-opt --semi-space-growth-factor=1");

const threads = new ThreadCount();

/** Loading the addon adds its calls, and loading a model adds that model's. */
const calls: Partial<WorkerCalls> = {
  ping: () => Promise.resolve(),
  loadAddon() {
    const addon = loadAddon(join(__dirname, "native"));
    const loadModel: WorkerCalls["loadModel"] = async (...args) => {
      const engine = await addon.loadModel(...args);
      Object.assign(calls, engine, stepCalls(engine));
    };
    Object.assign(calls, addon, pipeCalls(addon), { loadModel });
    return Promise.resolve();
  },
  loadTemplates() {
    Object.assign(calls, templateCalls(loadTemplateAddon(join(__dirname, "native"))));
    return Promise.resolve();
  },
};

function stepCalls(engine: NativeEngine): Pick<WorkerCalls, "occupy" | "step" | "draftStep"> {
  let threadsMax = 1;
  return {
    occupy(options) {
      threadsMax = options.threads;
      return engine.occupy(options);
    },
    step: (feeds, order) =>
      threads.run(threadsMax, (count) => (order ? run(engine, feeds, count, order) : engine.step(feeds, count))),
    draftStep: (feed) => threads.run(threadsMax, (count) => engine.draftStep(feed, count)),
  };
}

async function run(engine: NativeEngine, feeds: Feed[], threadCount: number, order: RunOrder): Promise<Choice[][]> {
  let hasEnded = false;
  // The result has every pick, and a report after it would be taken for the next run's.
  const report = (picks: Choice[]): void => void (hasEnded || service.picked.asEvent(picks));
  try {
    return await engine.run(feeds, threadCount, order.stops, order.reportsPicks ? report : undefined, REPORT_MS);
  } finally {
    hasEnded = true;
  }
}

function pipeCalls(buffers: NativeBuffers): Pick<WorkerCalls, "sendState" | "receiveState"> {
  const staging = new Uint8Array(CHUNK_BYTES);
  return {
    async sendState(buffer) {
      const length = buffers.stateLength(buffer);
      for (let offset = 0; offset < length; offset += CHUNK_BYTES) {
        const chunk = staging.subarray(0, length - offset);
        buffers.readState(buffer, offset, chunk);
        await promisify(writeFile)(STATE_PIPE, chunk);
      }
    },
    async receiveState(buffer, length) {
      for (let offset = 0; offset < length;) {
        const wanted = Math.min(CHUNK_BYTES, length - offset);
        const { bytesRead } = await promisify(read)(STATE_PIPE, staging, 0, wanted, null);
        if (bytesRead === 0) throw new Error("the state pipe was closed");
        buffers.writeState(buffer, offset, staging.subarray(0, bytesRead));
        offset += bytesRead;
      }
    },
  };
}

const service = createBirpc<EngineEvents, Partial<WorkerCalls>>(calls, {
  post: (message: object) => process.send?.(message),
  on: (receive) => void process.on("message", receive),
  serialize: withErrorAsData,
});

// An ordinary exit would wait for a running load or step, and there is nothing to save.
process.on("disconnect", () => process.kill(process.pid, "SIGKILL"));
