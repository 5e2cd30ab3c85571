import type { Home } from "../../base/home";
import { membersOf } from "./job";
import { isAlive, listProcesses, type ProcessEntry, processScope } from "./process-table";
import { type ProcessTicket, readTickets, removeTicket, type Ticket } from "./tickets";

/** A job starts its processes early, so searches for new ones grow rarer. One also follows each member's end. */
const SEARCH_EVERY_MS = { first: 500, longest: 60_000 };

/** Knows whether one ticket still holds. */
export class Lease {
  /** Undefined until the first search. */
  private members?: ProcessEntry[];
  private searchEveryMs = SEARCH_EVERY_MS.first;
  private nextSearchMs = 0;
  private checking?: Promise<boolean>;

  constructor(
    readonly ticket: Ticket,
    private readonly servicePid?: number,
  ) {}

  async holds(): Promise<boolean> {
    const { ticket } = this;
    if (ticket.kind === "until") return Date.now() < ticket.untilMs;
    if (ticket.boot !== processScope().boot) return false;
    return (this.checking ??= this.isRunning(ticket).finally(() => (this.checking = undefined)));
  }

  private async isRunning(ticket: ProcessTicket): Promise<boolean> {
    const pids = this.members?.map(({ pid }) => pid) ?? [ticket.pid];
    if (pids.length > 0 && pids.every(isAlive) && performance.now() < this.nextSearchMs) return true;
    this.nextSearchMs = performance.now() + this.searchEveryMs;
    this.searchEveryMs = Math.min(SEARCH_EVERY_MS.longest, 2 * this.searchEveryMs);
    try {
      // A process can fork and end in the middle of a search, which then sees neither it nor its child.
      return (await this.search(ticket)) || (await this.search(ticket));
    } catch {
      return pids.some(isAlive); // a policy may forbid or restrict PowerShell
    }
  }

  private async search(ticket: ProcessTicket): Promise<boolean> {
    const table = await listProcesses();
    if (!table.some(({ pid }) => pid === process.pid)) throw new Error("the list of processes is incomplete");
    const found = membersOf(ticket, table, { known: this.members, servicePid: this.servicePid });
    this.members = found;
    return found.length > 0;
  }
}

/** For when no service runs. It deletes those that are over. */
export async function holdingTickets(home: Home): Promise<Ticket[]> {
  const tickets = readTickets(home);
  const holds = await Promise.all(tickets.map((ticket) => new Lease(ticket).holds()));
  for (const [index, ticket] of tickets.entries()) if (!holds[index]) removeTicket(home, ticket);
  return tickets.filter((_, index) => holds[index]);
}
