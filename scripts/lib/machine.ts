// What Linux says about a process, and whether this machine has a software GPU.
import { existsSync, readFileSync } from "node:fs";

export function residentBytes(pid: number | null): number {
  return 1024 * Number(/VmRSS:\s+(\d+)/.exec(readFileSync(`/proc/${String(pid)}/status`, "utf8"))?.[1]);
}

export function minorPageFaults(pid: number | null): number {
  const fieldsAfterName = readFileSync(`/proc/${String(pid)}/stat`, "utf8")
    .replace(/^.*\) /s, "")
    .split(" ");
  return Number(fieldsAfterName[7]);
}

/** The environment in which Mesa's software device is the only GPU. */
export function softwareVulkan(): NodeJS.ProcessEnv | undefined {
  const driver = ["lvp_icd.x86_64.json", "lvp_icd.json"]
    .map((name) => `/usr/share/vulkan/icd.d/${name}`)
    .find(existsSync);
  return driver && process.arch === "x64" ? { VK_ICD_FILENAMES: driver, GGML_VK_VISIBLE_DEVICES: "0" } : undefined;
}
