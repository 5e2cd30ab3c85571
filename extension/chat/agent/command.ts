import { type ChildProcess, spawn } from "node:child_process";
import { join } from "node:path";

/** What is kept for the privacy policy to see, which is much more than a model gets. */
export const SCREENED = { first: 20_000, last: 180_000 };
/** For a program to clean up after it has been told to end. */
const GRACE_MS = 2000;
/** For the last output to arrive, if a program that the command left behind holds the pipes open. */
const DRAIN_MS = 250;

export interface CommandResult {
  output: string;
  /** Null if it was ended by a signal. */
  exitCode: number | null;
}

/** Runs a line in the system's shell, with no input. Nothing that it starts outlives it, or `signal`. */
export function runCommand(
  command: string,
  folder: string,
  signal: AbortSignal,
  onOutput: (soFar: string) => void,
): Promise<CommandResult> {
  // The first would turn any Electron program that the command starts into Node.
  const env = { ...process.env, ELECTRON_RUN_AS_NODE: undefined, NO_COLOR: "1", GIT_TERMINAL_PROMPT: "0" };
  const child = spawn(command, {
    shell: true,
    cwd: folder,
    env,
    stdio: ["ignore", "pipe", "pipe"],
    // Its own process group, which can be ended as a whole.
    detached: process.platform !== "win32",
    windowsHide: true,
  });

  let output = "";
  for (const stream of [child.stdout, child.stderr]) {
    stream.setEncoding("utf8").on("data", (text: string) => {
      output += text;
      if (output.length > 2 * (SCREENED.first + SCREENED.last)) output = withoutMiddle(output, SCREENED);
      onOutput(output);
    });
  }
  const stop = (): void => endTree(child);
  signal.addEventListener("abort", stop);
  if (signal.aborted) stop();

  return new Promise<CommandResult>((resolve, reject) => {
    child.on("error", reject);
    child.on("close", (exitCode) => resolve({ output, exitCode }));
    child.on("exit", () => {
      // On Windows the tree is found through its first process, whose number may by now be another's.
      if (process.platform !== "win32") stop();
      setTimeout(() => [child.stdout, child.stderr].forEach((stream) => stream.destroy()), DRAIN_MS);
    });
  }).finally(() => signal.removeEventListener("abort", stop));
}

function endTree({ pid }: ChildProcess): void {
  if (pid === undefined) return;
  if (process.platform === "win32") {
    const taskkill = join(process.env.SystemRoot ?? "C:\\Windows", "System32", "taskkill.exe");
    spawn(taskkill, ["/pid", String(pid), "/t", "/f"], { windowsHide: true }).on("error", () => undefined);
    return;
  }
  const tell = (name: NodeJS.Signals): boolean => {
    try {
      return process.kill(-pid, name);
    } catch {
      return false; // none is left
    }
  };
  if (tell("SIGTERM")) setTimeout(() => tell("SIGKILL"), GRACE_MS);
}

/** Cuts between lines where it can, so that no half of a credential is left to go unrecognised. */
export function withoutMiddle(text: string, { first, last }: { first: number; last: number }): string {
  if (text.length <= first + last) return text;
  const start = text.slice(0, first).replace(/(?<=\n)[^\n]*$/, "");
  const end = text.slice(-last).replace(/^[^\n]*\n(?=.)/s, "");
  return `${start}[The middle is left out.]\n${end}`;
}
