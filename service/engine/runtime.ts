// The Node that runs the engine. The editor's own is the last choice: Electron's allocator aborts on very large
// allocations, and the snap's has an older C library than llama.cpp needs.
import { existsSync } from "node:fs";
import { join } from "node:path";
import coerce from "semver/functions/coerce";
import isOlder from "semver/functions/lt";
import { formatBytes } from "../base/bytes";
import { PilotlightError } from "../base/errors";
import { findHome, type Home } from "../base/home";
import { outputOf } from "../base/system";

/** Its hashes are in service/models/download/node-runtime.ts. */
export const OWN_NODE_VERSION = "22.23.3";

const NODE_MAJOR_MIN = 20;
const QUERY = { timeout: 5000 };
const GLIBC_MIN = "2.34.0";
const DESCRIBE = "JSON.stringify([process.versions.node, process.arch, process.execPath])";
/** Electron ends the process on a single allocation of this size or more. */
const ELECTRON_ALLOCATION_BYTES = 2 ** 31 - 2 ** 21;
const GET_NODE =
  'Run "Pilotlight: Download Node Runtime", or `pilotlight runtime install`, to give the engine its own.';

let systemNode: Promise<string | undefined> | undefined;

/** Where `pilotlight runtime install` puts it. */
export function ownNodeIn(home: Home): string {
  return join(home.folder, "runtime", OWN_NODE_VERSION, process.platform === "win32" ? "node.exe" : "node");
}

/** Call this for each new engine, so that a Node that has just been downloaded is used at once. */
export async function findWorkerNode(): Promise<string> {
  const own = ownNodeIn(findHome());
  if (existsSync(own)) return own;
  if (!process.versions.electron) return process.execPath;
  return (await (systemNode ??= findSystemNode())) ?? process.execPath;
}

export function isElectron(nodePath: string): boolean {
  return process.versions.electron !== undefined && nodePath === process.execPath;
}

/** For an engine that runs on Electron, before it allocates. */
export function checkAllocation(modelName: string, bytes: number): void {
  if (bytes < ELECTRON_ALLOCATION_BYTES) return;
  throw new PilotlightError("runtime-unsuitable", {
    problem: `${modelName} needs ${formatBytes(bytes)} of memory in one piece, and the editor's own runtime allows 2 GiB.`,
    remedy: GET_NODE,
  });
}

/** For an engine that ended before it could answer anything. Throws if our downloaded Node is to blame. */
export function checkNotOwnNode(nodePath: string): void {
  if (nodePath !== ownNodeIn(findHome())) return;
  throw new PilotlightError("runtime-unsuitable", {
    problem: `The engine's own Node, ${nodePath}, does not start.`,
    remedy: "Delete that file. If the engine needs one, `pilotlight runtime install` then downloads it again.",
  });
}

/** The cause of a failure to load our libraries, if that is an old C or C++ library. */
export async function explainOldLibraries(message: string, nodePath: string): Promise<PilotlightError | undefined> {
  const missing = /version `((?:GLIBC|GLIBCXX|CXXABI)_[\d.]+)' not found/.exec(message)?.[1];
  if (!missing) return undefined;
  // A snap brings its own libraries, and its programs can still run the system's.
  const system = coerce(await outputOf("getconf", ["GNU_LIBC_VERSION"], QUERY).catch(() => ""));
  if (nodePath === ownNodeIn(findHome()) || (system && isOlder(system, GLIBC_MIN))) {
    return new PilotlightError("backend-unavailable", {
      problem: `The engine needs ${missing}, and this system's libraries are older.`,
      remedy: "Use a system as new as Ubuntu 22.04, or a team server.",
    });
  }
  return new PilotlightError("runtime-unsuitable", {
    problem: `The engine needs ${missing}, and the runtime ${nodePath} brings older libraries, as VS Code's snap does.`,
    remedy: GET_NODE,
  });
}

async function findSystemNode(): Promise<string | undefined> {
  try {
    // Its own path, because a version manager's shim may not pass the engine's pipes on.
    const description = await outputOf("node", ["-p", DESCRIBE], QUERY);
    const [version, arch, path] = JSON.parse(description) as [string, string, string];
    return parseInt(version) >= NODE_MAJOR_MIN && arch === process.arch ? path : undefined;
  } catch {
    return undefined;
  }
}
