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
import { EndLease, LendIfMatching } from "../../service/protocol/messages";
import type { ServiceLink } from "../connection/service-link";

interface Work {
  id: string;
  commandLine: string;
}

/** Reports each running task, debug session and terminal command. The service decides which of them borrow the GPU. */
export function lendToRunningWork(link: ServiceLink): Disposable {
  const running = new Map<object, Work>();
  const lentTo = new WeakSet<Work>();
  let count = 0;

  const offer = (work: Work): void =>
    link.ifConnected(async (client) => {
      const isLent = await client.sendRequest(LendIfMatching, work);
      if (isLent) lentTo.add(work);
    });
  const end = (key: object): void => {
    const work = running.get(key);
    running.delete(key);
    if (work) link.ifConnected((client) => client.sendNotification(EndLease, { id: work.id }));
  };
  const start = (key: object, commandLine: string): void => {
    end(key);
    const work = { id: String(count++), commandLine };
    running.set(key, work);
    offer(work);
  };

  for (const execution of tasks.taskExecutions) start(execution, commandLineOfTask(execution.task));
  return Disposable.from(
    link.onDidConnect(() => running.forEach(offer)),
    // Restart it and renew the lease, before another window starts a service that would take the GPU.
    link.onDidLoseService(() => {
      if ([...running.values()].some((work) => lentTo.has(work))) void link.join();
    }),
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
