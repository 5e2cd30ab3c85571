// The processes of one sandbox, and no others: those that have its folder as their home and run one of our programs.
import { readdirSync, readFileSync } from "node:fs";
import { basename } from "node:path";

const KINDS = { "service.js": "service", "worker.js": "engine", "cli.js": "bridge", "window.js": "window" } as const;
export type Kind = (typeof KINDS)[keyof typeof KINDS] | "serve";

/** The service's ends of its standard error, its calls and its state pipe. */
const DESCRIPTORS_PER_ENGINE = 3;

export interface Member {
  pid: number;
  kind: Kind;
}

export function membersOf(folder: string): Member[] {
  return readdirSync("/proc").flatMap((name) => {
    const kind = /^\d+$/.test(name) ? kindOf(Number(name), folder) : undefined;
    return kind ? { pid: Number(name), kind } : [];
  });
}

/** Does nothing if the process has gone, even if another has its id by now. */
export function signal({ pid, kind }: Member, folder: string, name: NodeJS.Signals): boolean {
  try {
    return kindOf(pid, folder) === kind && process.kill(pid, name);
  } catch {
    return false;
  }
}

/**
 * Its own memory, without the mapped files that the kernel may drop. Its descriptors, without those for engines that still run, since
 * their number comes and goes with the faults. Undefined if it has gone.
 */
export function footprintOf({ pid, kind }: Member, all: Member[]): { mib: number; descriptors: number } | undefined {
  const engines = kind === "service" ? all.filter((member) => member.kind === "engine").length : 0;
  try {
    const kib = /RssAnon:\s+(\d+)/.exec(readFileSync(`/proc/${pid}/status`, "utf8"))?.[1];
    const descriptors = readdirSync(`/proc/${pid}/fd`).length - DESCRIPTORS_PER_ENGINE * engines;
    return kib ? { mib: Number(kib) / 1024, descriptors } : undefined;
  } catch {
    return undefined;
  }
}

function kindOf(pid: number, folder: string): Kind | undefined {
  try {
    const wordsOf = (file: string): string[] => readFileSync(`/proc/${pid}/${file}`, "utf8").split("\0");
    if (!wordsOf("environ").includes(`PILOTLIGHT_HOME=${folder}`)) return undefined;
    const words = wordsOf("cmdline");
    const script = basename(words.find((word) => word.endsWith(".js")) ?? "");
    if (script === "cli.js" && words.includes("serve")) return "serve";
    return (KINDS as Partial<Record<string, Kind>>)[script];
  } catch {
    return undefined;
  }
}
