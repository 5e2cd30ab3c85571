import { readFileSync } from "node:fs";

/** A process that has ended but was not yet reaped counts as gone. */
export function isAlive(pid) {
  try {
    return !/^State:\s+Z/m.test(readFileSync(`/proc/${pid}/status`, "utf8"));
  } catch {
    return false;
  }
}
