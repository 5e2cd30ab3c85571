import type { WorkerProgram } from "../engine/engine-process";
import { findWorkerNode } from "../engine/runtime";

/** For a short-lived engine of the command's own, whose end the command reports itself. */
export async function workerProgram(): Promise<WorkerProgram> {
  return { distFolder: __dirname, nodePath: await findWorkerNode(), log: () => undefined };
}
