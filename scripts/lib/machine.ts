// What Linux says about a process, and whether this machine has a software GPU.
import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import { developerCache } from "../paths";

function statusBytes(pid: number | null, field: string): number {
  return (
    1024 * Number(new RegExp(`${field}:\\s+(\\d+)`).exec(readFileSync(`/proc/${String(pid)}/status`, "utf8"))?.[1])
  );
}

/** Mapped pages count too. */
export function residentBytes(pid: number | null): number {
  return statusBytes(pid, "VmRSS");
}

/** The most that was resident since the process started, or since the last call. */
export function takePeakResidentBytes(pid: number | null): number {
  const peak = statusBytes(pid, "VmHWM");
  writeFileSync(`/proc/${String(pid)}/clear_refs`, "5");
  return peak;
}

/** The fewest over half a second: a leak stays open, and a file that is being read in the background does not. */
export async function lastingDescriptors(pid: number | null): Promise<number> {
  let fewest = Infinity;
  for (let reading = 0; reading < 10; reading++) {
    fewest = Math.min(fewest, readdirSync(`/proc/${String(pid)}/fd`).length);
    await delay(50);
  }
  return fewest;
}

/** The GPU libraries that are loaded in the process or its children. */
export function gpuLibraries(pid: number | null): string[] {
  const read = (file: string): string => readFileSync(`/proc/${String(pid)}/${file}`, "utf8");
  const children = readdirSync("/proc").filter((other) => /^\d+$/.test(other) && parentOf(other) === pid);
  const own = read("maps").match(/lib(ggml-(vulkan|cuda)|vulkan|cuda|nvidia|drm)[^/\s]*/g) ?? [];
  return [...new Set([...own, ...children.flatMap((child) => gpuLibraries(Number(child)))])];
}

function parentOf(pid: string): number | undefined {
  try {
    return Number(/PPid:\s+(\d+)/.exec(readFileSync(`/proc/${pid}/status`, "utf8"))?.[1]);
  } catch {
    return undefined; // it has just ended
  }
}

/** Drops a file's unmapped pages from the file cache. */
export function dropFromFileCache(path: string): void {
  execFileSync("sync", [path]);
  execFileSync("dd", [`if=${path}`, "iflag=nocache", "count=0", "status=none"]);
}

export function minorPageFaults(pid: number | null): number {
  const fieldsAfterName = readFileSync(`/proc/${String(pid)}/stat`, "utf8")
    .replace(/^.*\) /s, "")
    .split(" ");
  return Number(fieldsAfterName[7]);
}

/** The processor time of all its present threads, from the scheduler's own count. */
export function cpuMilliseconds(pid: number | null): number {
  const tasks = `/proc/${String(pid)}/task`;
  const nanoseconds = readdirSync(tasks).map((task) => parseInt(readFileSync(`${tasks}/${task}/schedstat`, "utf8")));
  return nanoseconds.reduce((sum, each) => sum + each, 0) / 1e6;
}

/** How often its present threads have given up their cores of their own accord. */
export function timesSlept(pid: number | null): number {
  const tasks = `/proc/${String(pid)}/task`;
  const countOf = (task: string): number =>
    Number(/^voluntary_ctxt_switches:\s*(\d+)/m.exec(readFileSync(`${tasks}/${task}/status`, "utf8"))?.[1]);
  return readdirSync(tasks).reduce((sum, task) => sum + countOf(task), 0);
}

/** The environment in which Mesa's software device is the only GPU. */
export function softwareVulkan(): NodeJS.ProcessEnv | undefined {
  const driver = ["lvp_icd.x86_64.json", "lvp_icd.json"]
    .map((name) => `/usr/share/vulkan/icd.d/${name}`)
    .find(existsSync);
  if (!driver || process.arch !== "x64") return undefined;
  // A shader takes it up to a minute to compile, and a test with a home of its own would start from none.
  const shaders = join(developerCache, "shaders");
  mkdirSync(shaders, { recursive: true }); // Mesa would not make its parents, and would go without
  return { VK_ICD_FILENAMES: driver, GGML_VK_VISIBLE_DEVICES: "0", MESA_SHADER_CACHE_DIR: shaders };
}
