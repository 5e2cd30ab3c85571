import { availableParallelism } from "node:os";
import { posix } from "node:path";
import { readOrEmpty } from "../base/system";

type ReadFile = (path: string) => string;

/**
 * The most threads that a step is worth on a quiet machine. More than the CPU quota allows would only wait for each
 * other.
 */
export function defaultThreads(logicalCores: number = availableParallelism(), read: ReadFile = readOrEmpty): number {
  // One is left for the editor, unless that would halve the speed.
  const spare = logicalCores > 2 ? logicalCores - 1 : logicalCores;
  // Above a few cores, half are usually hyperthreads, which add nothing to matrix work.
  const cores = Math.max(Math.min(spare, 4), Math.floor(logicalCores / 2));
  return Math.max(1, Math.min(cores, Math.floor(cpuQuota(read))));
}

/** The tightest limit of this process's control group and its ancestors, in cores. Node 20 does not read it. */
function cpuQuota(read: ReadFile): number {
  const limits = read("/proc/self/cgroup")
    .split("\n")
    .flatMap((line) => {
      const [, controllers, group = "/"] = line.split(":");
      if (controllers === "") {
        return withAncestors(group).map((path) => read(`/sys/fs/cgroup${path}/cpu.max`).split(" "));
      }
      if (!controllers?.split(",").includes("cpu")) return [];
      return withAncestors(group).map((path) =>
        ["quota", "period"].map((name) => read(`/sys/fs/cgroup/cpu${path}/cpu.cfs_${name}_us`)),
      );
    });
  return Math.min(...limits.map(([quota, period]) => Number(quota) / Number(period)).filter((cores) => cores > 0));
}

function withAncestors(group: string): string[] {
  return group === "/" ? [""] : [group, ...withAncestors(posix.resolve("/", group, ".."))];
}
