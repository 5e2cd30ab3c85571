import type { ExecFileException } from "node:child_process";
import { delimiter } from "node:path";
import { outputOf } from "../base/system";

/** On an idle card it first has to start the driver, which takes seconds. */
const TIMEOUT_MS = 10_000;
/** WSL puts this on the PATH of its own shells only, and not under SSH or sudo. */
const WSL_FOLDER = "/usr/lib/wsl/lib";

/**
 * What it prints, which is nothing with no driver. One failed card makes it fail, though it may still report the
 * others.
 */
export async function runNvidiaSmi(args: string[]): Promise<string> {
  const PATH = [process.env.PATH, WSL_FOLDER].filter(Boolean).join(delimiter);
  const env = process.platform === "linux" ? { ...process.env, PATH } : process.env;
  try {
    return await outputOf("nvidia-smi", args, { env, timeout: TIMEOUT_MS, killSignal: "SIGKILL" });
  } catch (error) {
    const { killed, stdout } = error as ExecFileException;
    if (killed || stdout === undefined) throw new Error("nvidia-smi did not answer", { cause: error });
    return stdout;
  }
}

/** As llama.cpp and the kernel write it. nvidia-smi pads the PCI domain to eight digits. */
export function shortBusId(padded: string): string {
  return padded.slice(-"0000:01:00.0".length).toLowerCase();
}
