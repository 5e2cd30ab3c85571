// `yield` where no shell script can become the command: on Windows, and under `node cli.js`.
import { isUtf8 } from "node:buffer";
import { once } from "node:events";
import { constants } from "node:os";
import { join } from "node:path";
import { isatty } from "node:tty";
import spawn from "cross-spawn";
import { hasCode, messageOf, PilotlightError } from "../base/errors";
import { readProc } from "../residency/leases/process-table";
import { ticketFor } from "../residency/leases/tickets";
import { takeLease } from "./take-lease";
import { readTerminal } from "./terminal";

const FORWARDED: NodeJS.Signals[] =
  process.platform === "win32"
    ? ["SIGINT", "SIGBREAK"]
    : ["SIGINT", "SIGQUIT", "SIGTERM", "SIGHUP", "SIGUSR1", "SIGUSR2", "SIGALRM"];
/**
 * A terminal sends these to its whole foreground group. Many programs take a second Ctrl+C as "quit without saving".
 */
const FROM_TERMINAL: NodeJS.Signals[] = ["SIGINT", "SIGQUIT", "SIGBREAK"];
/** As shells have them. */
const EXIT = { notRunnable: 126, notFound: 127, signalBase: 128 };

/** Node has replaced whatever was not UTF-8, so the command would be given the name of another file. */
export function checkArguments(): void {
  if (isUtf8(Buffer.from(readProc(process.pid, "cmdline"), "latin1"))) return;
  throw new PilotlightError("bad-argument", {
    problem: "An argument is not UTF-8, and Node cannot pass it on unchanged.",
    remedy: `Use \`${join(__dirname, "pilotlight")} yield\`, which can.`,
  });
}

/** `words` are as for `env`: any NAME=value, and then the command. This process ends as the command does. */
export async function runAsChild(words: string[], leaseName: string): Promise<never> {
  const firstWord = words.findIndex((word) => !word.includes("="));
  const [command = "", ...args] = words.slice(firstWord);
  // The installed command sets this to run on the editor's own runtime. It would turn a child Electron app into Node.
  delete process.env.ELECTRON_RUN_AS_NODE;
  const env = { ...process.env };
  for (const word of words.slice(0, firstWord)) {
    env[word.slice(0, word.indexOf("="))] = word.slice(word.indexOf("=") + 1);
  }

  try {
    // Listening comes first: once the command runs, a signal may follow at any moment.
    for (const signal of FORWARDED) {
      process.on(signal, () => (FROM_TERMINAL.includes(signal) && readTerminal().isInForeground) || child.kill(signal));
    }
    const [program = command, ...rest] = [...(isUnderNohup() ? ["nohup"] : []), command, ...args];
    // Node's own spawn cannot run a .cmd or .bat file, which npm and conda are on Windows.
    const child = spawn(program, rest, { stdio: "inherit", env });
    // Windows shows no environment, so what the command leaves running is known only by its parent's id.
    const followed = process.platform === "win32" && child.pid && takeLease(ticketFor("job", child.pid, leaseName));
    const ended = once(child, "exit") as Promise<[number, null] | [null, NodeJS.Signals]>;
    const [[code, signal]] = await Promise.all([ended, followed && followed.catch(() => undefined)]);
    // A shell stops a loop only for a command that Ctrl+C has really ended.
    if (signal === "SIGINT") process.removeAllListeners(signal).kill(process.pid, signal);
    return process.exit(code ?? EXIT.signalBase + constants.signals[signal]);
  } catch (error) {
    const isMissing = hasCode(error, "ENOENT");
    const cause = isMissing ? "was not found" : `cannot be run (${messageOf(error)})`;
    console.error(`pilotlight: ${command} ${cause}. Give a program and its arguments; for a pipeline, use sh -c.`);
    return process.exit(isMissing ? EXIT.notFound : EXIT.notRunnable);
  }
}

/** Node forgets that a signal was ignored. What nohup leaves to see is a terminal that no standard stream uses. */
function isUnderNohup(): boolean {
  return ![0, 1, 2].some(isatty) && readTerminal().isAttached;
}
