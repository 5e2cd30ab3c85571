// The system's processes, as far as following a job needs them.
import { readdirSync, readFileSync, readlinkSync } from "node:fs";
import { uptime } from "node:os";
import { hasCode } from "../../base/errors";
import { outputOf, readOrEmpty, TICK_MS } from "../../base/system";
import { LEASE_VARIABLE } from "../../client/detached";

export interface ProcessEntry {
  pid: number;
  /** On Windows it stays when the parent ends. Elsewhere an orphan gets another. */
  parent: number;
  /** Its process group, where there are such. */
  group?: number;
  /** On the clock of `processClockMs`. */
  startedMs: number;
  /** The mark that it has inherited from a `yield`, where that can be read. */
  mark?: string;
}

/** Process ids and start times can be compared only within one boot and one PID namespace. */
export interface ProcessScope {
  boot: string;
  namespace: string;
}

const IS_LINUX = process.platform === "linux";
const QUERY_TIMEOUT_MS = 20_000;
const PS_FIELDS = "pid=,ppid=,pgid=,state=,lstart=,command=";
const WINDOWS_LIST = `Get-CimInstance Win32_Process | Where-Object CreationDate | ForEach-Object {
  '{0} {1} {2}' -f $_.ProcessId, $_.ParentProcessId, ([DateTimeOffset]$_.CreationDate).ToUnixTimeMilliseconds() }`;

let scope: ProcessScope | undefined;
let listing: Promise<ProcessEntry[]> | undefined;

/** Linux counts from the boot, so that setting the date changes nothing. */
export function processClockMs(): number {
  return IS_LINUX ? Math.round(1000 * uptime()) : Date.now();
}

export function processScope(): ProcessScope {
  if (!IS_LINUX) return { boot: "0", namespace: "0" };
  return (scope ??= {
    boot: readFileSync("/proc/sys/kernel/random/boot_id", "latin1").slice(0, 8),
    namespace: readlinkSync("/proc/self/ns/pid").replaceAll(/\D/g, ""),
  });
}

/** Cheap on every platform. It cannot tell a process from a later one with its id. */
export function isAlive(pid: number): boolean {
  if (IS_LINUX) return readStat(pid) !== undefined;
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return hasCode(error, "EPERM");
  }
}

/**
 * Without those that have ended and only wait to be reaped. It takes a second on Windows, so callers share one that is
 * under way.
 */
export function listProcesses(): Promise<ProcessEntry[]> {
  return (listing ??= readProcesses().finally(() => (listing = undefined)));
}

async function readProcesses(): Promise<ProcessEntry[]> {
  if (process.platform === "win32") return parseWindowsList(await powerShell(WINDOWS_LIST));
  if (!IS_LINUX) return parsePsList(await query("/bin/ps", ["-axEww", "-o", PS_FIELDS]));
  return readdirSync("/proc").flatMap((name) => {
    const entry = /^\d+$/.test(name) && readStat(Number(name));
    return entry ? { ...entry, mark: readMark(entry.pid) } : [];
  });
}

/** The words that a process was started with, or as near as the system tells them. */
export async function commandOf(pid: number): Promise<string[]> {
  if (IS_LINUX) return readProc(pid, "cmdline", "utf8").split("\0").filter(Boolean);
  const line = await (
    process.platform === "win32"
      ? powerShell(`(Get-CimInstance Win32_Process -Filter 'ProcessId = ${pid}').CommandLine`)
      : query("/bin/ps", ["-ww", "-o", "command=", "-p", String(pid)])
  ).catch(() => "");
  return (line.match(/"[^"]*"|\S+/g) ?? []).map((word) => word.replaceAll('"', ""));
}

/** With -E, the environment follows each command. */
export function parsePsList(list: string): ProcessEntry[] {
  const rows = list.matchAll(/^ *(\d+) +(\d+) +(\d+) +[^Z\s]\S* +(\w+ \w+ +\d+ [\d:]+ \d+)(.*)/gm);
  return [...rows].map(([, pid, parent, group, started = "", command = ""]) => ({
    pid: Number(pid),
    parent: Number(parent),
    group: Number(group),
    startedMs: Date.parse(started),
    mark: new RegExp(` ${LEASE_VARIABLE}=(\\S+)`).exec(command)?.[1],
  }));
}

export function parseWindowsList(list: string): ProcessEntry[] {
  return [...list.matchAll(/^(\d+) (\d+) (\d+)/gm)].map(([, pid, parent, startedMs]) => ({
    pid: Number(pid),
    parent: Number(parent),
    startedMs: Number(startedMs),
  }));
}

/** From the environment, or else from a resource limit: a process may have no environment, or have overwritten it. */
function readMark(pid: number): string | undefined {
  try {
    const variables = readFileSync(`/proc/${pid}/environ`, "latin1").split("\0");
    const value = variables.find((each) => each.startsWith(`${LEASE_VARIABLE}=`))?.slice(LEASE_VARIABLE.length + 1);
    return value ?? /^Max file locks +(\d+)/m.exec(readProc(pid, "limits"))?.[1];
  } catch {
    return undefined; // its environment might opt out of the lease, so the limit alone is not trusted
  }
}

function readStat(pid: number): ProcessEntry | undefined {
  // The name comes second, in brackets, and may hold anything.
  const [state, parent, group, ...rest] = readProc(pid, "stat")
    .replace(/^.*\) /s, "")
    .split(" ");
  if (!state || state === "Z") return undefined;
  return { pid, parent: Number(parent), group: Number(group), startedMs: Number(rest[16]) * TICK_MS };
}

/** Empty if the process has gone, or is another user's. */
export function readProc(pid: number, file: string, encoding: BufferEncoding = "latin1"): string {
  return readOrEmpty(`/proc/${pid}/${file}`, encoding);
}

function powerShell(script: string): Promise<string> {
  return query("powershell.exe", ["-NoProfile", "-NonInteractive", "-Command", script]);
}

function query(program: string, args: string[]): Promise<string> {
  const env = { ...process.env, LC_ALL: "C" };
  return outputOf(program, args, { env, timeout: QUERY_TIMEOUT_MS, maxBuffer: Infinity });
}
