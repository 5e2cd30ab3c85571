import {
  debug,
  type DebugSession,
  Disposable,
  ProcessExecution,
  ShellExecution,
  type Task,
  tasks,
  window,
} from "vscode";
import type { ServiceLink } from "../connection/service-link";
import { Borrowers } from "./borrowers";

/** Reports each running task, debug session and terminal command. */
export function lendToRunningWork(link: ServiceLink): Disposable {
  const borrowers = new Borrowers(link);
  const start = (key: object, commandLine: string): void => void borrowers.start(key, commandLine);
  const end = (key: object): void => borrowers.end(key);

  for (const execution of tasks.taskExecutions) start(execution, commandLineOfTask(execution.task));
  return Disposable.from(
    borrowers,
    tasks.onDidStartTask(({ execution }) => start(execution, commandLineOfTask(execution.task))),
    tasks.onDidEndTask(({ execution }) => end(execution)),
    debug.onDidStartDebugSession((session) => start(session, commandLineOfSession(session))),
    debug.onDidTerminateDebugSession(end),
    // Keyed by terminal, since a terminal that is killed never reports the end of its command.
    window.onDidStartTerminalShellExecution(({ terminal, execution }) => start(terminal, execution.commandLine.value)),
    window.onDidEndTerminalShellExecution(({ terminal }) => end(terminal)),
    window.onDidCloseTerminal(end),
  );
}

function commandLineOfTask({ execution }: Task): string {
  if (execution instanceof ProcessExecution) return quoted([execution.process, ...execution.args]);
  if (!(execution instanceof ShellExecution)) return "";
  const words = [execution.command, ...(execution.args ?? [])];
  return (
    execution.commandLine ?? words.map((word) => (typeof word === "object" ? quoted([word.value]) : word)).join(" ")
  );
}

function commandLineOfSession({ type, configuration }: DebugSession): string {
  const { module, program, args } = configuration as Record<string, unknown>;
  const words = [module ?? program, args].flat().filter((word) => typeof word === "string");
  return quoted(/python|debugpy/.test(type) ? ["python", ...words] : words);
}

function quoted(words: string[]): string {
  return words.map((word) => JSON.stringify(word)).join(" ");
}
