// Asking the operating system, through its files and its programs.
import { execFile, type ExecFileOptions } from "node:child_process";
import { readFileSync } from "node:fs";
import { homedir } from "node:os";
import { promisify } from "node:util";

/** /proc counts in hundredths of a second, whatever the kernel's own tick. */
export const TICK_MS = 10;

export function readOrEmpty(path: string, encoding: BufferEncoding = "utf8"): string {
  try {
    return readFileSync(path, encoding);
  } catch {
    return "";
  }
}

/** It is not run in a project's folder: Windows looks there first, and npm or a version manager takes orders from its files. */
export async function outputOf(program: string, args: string[], options: ExecFileOptions): Promise<string> {
  const own = { cwd: homedir(), encoding: "utf8", windowsHide: true } as const;
  return (await promisify(execFile)(program, args, { ...options, ...own })).stdout;
}
