import { cpus } from "node:os";
import { readOrEmpty, TICK_MS } from "../base/system";

/** How long the cores that this process may run on have been at work, together. Only differences mean anything. */
export function busyCoreMs(): number {
  if (process.platform !== "linux") {
    return cpus().reduce((sum, { times }) => sum + times.user + times.nice + times.sys, 0);
  }
  // Not os.cpus(), which also counts cores outside a container's set, and asks each for its frequency.
  return parseBusyCoreMs(readOrEmpty("/proc/stat"), readOrEmpty("/proc/self/status"));
}

export function parseBusyCoreMs(stat: string, status: string): number {
  const ranges = (/^Cpus_allowed_list:\s*(\S+)/m.exec(status)?.[1] ?? "0-Infinity").split(",");
  const isAllowed = (core: number): boolean =>
    ranges.some((range) => {
      const [first = 0, last = first] = range.split("-").map(Number);
      return core >= first && core <= last;
    });

  let ticks = 0;
  for (const [, core, user, nice, system] of stat.matchAll(/^cpu(\d+) (\d+) (\d+) (\d+)/gm)) {
    if (isAllowed(Number(core))) ticks += Number(user) + Number(nice) + Number(system);
  }
  return ticks * TICK_MS;
}
