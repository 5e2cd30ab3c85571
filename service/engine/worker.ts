// The engine process: the only one that loads the addon. It may die at any time.
import { join } from "node:path";
import { messageOf } from "../protocol/errors";
import { loadAddon } from "./addon";
import type { WorkerCalls, WorkerReply, WorkerRequest } from "./worker-calls";

const addon = loadAddon(join(__dirname, "native"));

const calls: Partial<WorkerCalls> = {
  ...addon,
  async loadModel(path, device) {
    const engine = await addon.loadModel(path, device);
    Object.assign(calls, engine);
    return engine.describe();
  },
};

async function answer({ id, method, args }: WorkerRequest): Promise<WorkerReply> {
  try {
    const call = calls[method] as ((...args: unknown[]) => Promise<unknown>) | undefined;
    if (!call) throw new Error(`${method} needs a model`);
    return { id, result: await call(...args) };
  } catch (error) {
    return { id, error: { code: (error as { code?: string }).code, message: messageOf(error) } };
  }
}

process.on("message", (request: WorkerRequest) => {
  void answer(request).then((reply) => process.send?.(reply));
});

// An ordinary exit would wait for a running load or step, and there is nothing to save.
process.on("disconnect", () => process.kill(process.pid, "SIGKILL"));
