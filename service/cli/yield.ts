import { PilotlightError } from "../base/errors";
import { LEASE_VARIABLE } from "../client/detached";
import { nameOfCommand } from "../residency/leases/command-line";
import { readProc } from "../residency/leases/process-table";
import { markOf, ticketFor } from "../residency/leases/tickets";
import { checkArguments, runAsChild } from "./child-command";
import { takeLease } from "./take-lease";

/**
 * `forShell` is the process id of the `pilotlight` script, which then becomes the command. See client/shell-script.ts.
 */
export async function yieldTo(first: string, rest: string[], { forShell }: { forShell?: string }): Promise<void> {
  const words = [first, ...rest];
  if (words.every((word) => word.includes("="))) {
    throw new PilotlightError("bad-argument", {
      problem: "There is no command after the variables.",
      remedy: "Give the command and each argument as words of their own, or use sh -c.",
    });
  }
  if (!forShell) checkArguments();
  const ticket = ticketFor("job", forShell ? Number(forShell) : process.pid, nameOfCommand(words));
  await takeLease(ticket);
  const mark = `${LEASE_VARIABLE}=${markOf(ticket)}`;
  if (!forShell) return runAsChild([mark, ...words], ticket.name);

  const { exports, args } = undoingShell(ticket.pid);
  // Linux has not enforced the limit on file locks since 2.4, so it can carry the mark. Bash calls it -x, and dash -w.
  const limits = process.platform === "linux" ? ["-x", "-w"] : [];
  const lines = limits.map((flag) => `ulimit -S ${flag} ${markOf(ticket)} 2>/dev/null`);
  const exec = `exec /usr/bin/env ${[...args, mark].map(quoted).join(" ")} "$@"\n`;
  // A byte to a character, as they were read, since an environment need not be UTF-8.
  process.stdout.write([...lines, ...exports, exec].join("\n"), "latin1");
}

/**
 * Shell lines, and arguments for `env`, that undo what a shell does to its environment. Dash drops exported functions,
 * for one.
 */
function undoingShell(pid: number): { exports: string[]; args: string[] } {
  const [given, passedOn] = [pid, process.pid].map((each) => readProc(each, "environ").split("\0").filter(Boolean));
  if (!given?.length || !passedOn) return { exports: [], args: [] };
  const nameOf = (variable: string): string => variable.replace(/=.*/s, "");
  const added = passedOn.map(nameOf).filter((name) => !given.some((variable) => nameOf(variable) === name));
  // Other users can read a program's arguments, so each value travels in a variable, which `env -S` expands.
  const changed = given
    .filter((variable) => variable.includes("=") && !passedOn.includes(variable))
    .map((variable, index) => ({
      name: nameOf(variable),
      value: variable.slice(variable.indexOf("=") + 1),
      carrier: `PILOTLIGHT_VALUE_${index}`,
    }));
  const assignments = changed.map(({ name, carrier }) => `'${name.replaceAll(/['\\]/g, "\\$&")}'=\${${carrier}}`);
  const unset = [...added, ...changed.map(({ carrier }) => carrier)].flatMap((name) => ["-u", name]);
  return {
    exports: changed.map(({ carrier, value }) => `export ${carrier}=${quoted(value)}`),
    args: [...unset, ...(changed.length > 0 ? ["-S", `-- ${assignments.join(" ")}`] : [])],
  };
}

function quoted(word: string): string {
  return `'${word.replaceAll("'", String.raw`'\''`)}'`;
}
