// Starting one of our programs so that it can outlive its starter, and keeps nothing of that one's.
import { type ChildProcess, type IOType, spawn } from "node:child_process";
import { closeSync, openSync, readdirSync, readFileSync } from "node:fs";
import { devNull } from "node:os";
import type { Home } from "../base/home";
import { KEY_VARIABLE } from "../protocol/team";

/** `yield` marks its job's processes with this, to know them once they are orphans. */
export const LEASE_VARIABLE = "PILOTLIGHT_LEASE";
/** The mark of a process that is no part of the job that started it. */
export const NO_LEASE = "none";

const O_CLOEXEC = 0o2000000;

export function spawnDetached(
  home: Home,
  args: string[],
  standardStreams: (IOType | number)[],
  env: NodeJS.ProcessEnv = process.env,
): ChildProcess {
  const nothing = openSync(devNull, "r");
  const stdio = [...standardStreams];
  // Such as a lock that the caller's shell holds, or a pipe whose reader waits for its end.
  for (const descriptor of inheritableDescriptors()) {
    while (stdio.length < descriptor) stdio.push("ignore");
    stdio[descriptor] = nothing;
  }
  const own = { PILOTLIGHT_HOME: home.folder, ELECTRON_RUN_AS_NODE: "1", [LEASE_VARIABLE]: NO_LEASE };
  try {
    return spawn(process.execPath, args, {
      cwd: home.folder,
      env: { ...env, [KEY_VARIABLE]: undefined, ...own },
      stdio,
      detached: true,
      windowsHide: true,
    });
  } finally {
    closeSync(nothing);
  }
}

/** On Linux, Node keeps only the first few from its children. */
function inheritableDescriptors(): number[] {
  if (process.platform !== "linux") return [];
  return readdirSync("/proc/self/fdinfo")
    .map(Number)
    .filter((descriptor) => descriptor > 2 && (flagsOf(descriptor) & O_CLOEXEC) === 0);
}

function flagsOf(descriptor: number): number {
  try {
    return parseInt(/^flags:\s*(\d+)/m.exec(readFileSync(`/proc/self/fdinfo/${descriptor}`, "latin1"))?.[1] ?? "", 8);
  } catch {
    return O_CLOEXEC; // the listing's own, which is closed by now
  }
}
