import { execFile } from "node:child_process";
import { promisify } from "node:util";
import which from "which";

const NODE_MAJOR_MIN = 20;

/** The Node that runs the engine. Electron's allocator aborts on very large allocations, so a system Node wins. */
export async function findWorkerNode(): Promise<string> {
  if (!process.versions.electron) return process.execPath;
  try {
    const node = await which("node");
    const { stdout } = await promisify(execFile)(node, ["-p", "process.versions.node + ' ' + process.arch"], {
      timeout: 5000,
    });
    return parseInt(stdout) >= NODE_MAJOR_MIN && stdout.trim().endsWith(process.arch) ? node : process.execPath;
  } catch {
    return process.execPath;
  }
}
