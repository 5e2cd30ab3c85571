import type { Random } from "../lib/random";
import { type Kind, membersOf, signal } from "./processes";

const STOP_MS = { min: 100, max: 2500 };

export interface Fault {
  kind: Kind;
  /** `stop` is SIGSTOP and then SIGCONT. After `freeze` no SIGCONT comes, and the product must notice. */
  action: "kill" | "terminate" | "stop" | "freeze";
}

/** Which processes must go on living, so that their memory can be watched. */
export type Spared = "none" | "service" | "engines";

export class Faults {
  readonly counts = new Map<string, number>();
  private readonly frozen = new Set<number>();

  constructor(
    private readonly folder: string,
    private readonly random: Random,
  ) {}

  get total(): number {
    return [...this.counts.values()].reduce((sum, count) => sum + count, 0);
  }

  choose(spared: Spared): Fault {
    const weighted: [number, Kind, Fault["action"]][] = [
      [spared === "engines" ? 0 : 5, "engine", "kill"],
      [spared === "none" ? 3 : 0, "service", "kill"],
      [spared === "none" ? 1 : 0, "service", "terminate"],
      [3, "window", "kill"],
      [1, "bridge", "kill"],
      [spared === "none" ? 2 : 0, "serve", "kill"],
      [2, "engine", "stop"],
      [2, "service", "stop"],
      [2, "window", "stop"],
      [1, "bridge", "stop"],
      [1, "serve", "stop"],
    ];
    return this.random.pick(weighted.flatMap(([weight, kind, action]) => Array<Fault>(weight).fill({ kind, action })));
  }

  /** Returns whether there was such a process to hit. */
  inject({ kind, action }: Fault): boolean {
    // Both are drawn whatever is running, so that one seed gives one list of faults.
    const index = this.random.int(0, 999);
    const stopMs = this.random.int(STOP_MS.min, STOP_MS.max);
    const members = membersOf(this.folder).filter((member) => member.kind === kind && !this.frozen.has(member.pid));
    const victim = members[index % members.length];
    const name = ({ kill: "SIGKILL", terminate: "SIGTERM", stop: "SIGSTOP", freeze: "SIGSTOP" } as const)[action];
    if (!victim || !signal(victim, this.folder, name)) return false;
    if (action === "freeze") this.frozen.add(victim.pid);
    if (action === "stop") {
      setTimeout(() => this.frozen.has(victim.pid) || signal(victim, this.folder, "SIGCONT"), stopMs);
    }
    this.counts.set(`${action} ${kind}`, (this.counts.get(`${action} ${kind}`) ?? 0) + 1);
    return true;
  }
}
