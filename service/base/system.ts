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

/**
 * Runs a program for its output. It runs in the home folder and never in a project's, because Windows looks for
 * programs there first, and npm and version managers obey files that they find there.
 */
export async function outputOf(program: string, args: string[], options: ExecFileOptions): Promise<string> {
  const own = { cwd: homedir(), encoding: "utf8", windowsHide: true } as const;
  return (await promisify(execFile)(program, args, { ...options, ...own })).stdout;
}
