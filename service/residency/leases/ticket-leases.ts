import type { Clock } from "../../base/clock";
import { PilotlightError } from "../../base/errors";
import type { Home } from "../../base/home";
import { Lease } from "./lease";
import type { Leases } from "./leases";
import { canFollow, formatTicket, holderOf, parseTicket, readTickets, removeTicket, type Ticket } from "./tickets";

/** For the status. Whatever would use the card checks for itself. */
const POLL_MS = 1000;

/** Leases that outlast a connection and the service. Each has a ticket on disk, which says when it ends. */
export class TicketLeases {
  private readonly held = new Map<string, { lease: Lease; loan: Disposable }>();
  private poll?: Disposable;

  constructor(
    private readonly home: Home,
    private readonly leases: Leases,
    private readonly clock: Clock,
  ) {
    leases.events.on("resumed", ({ fromCommands }) => {
      for (const [key, { lease }] of this.held) if (fromCommands || lease.ticket.kind === "until") this.end(key);
    });
  }

  /** Call once the service listens. A command writes its ticket before it looks for one, so none is missed. */
  restore(): void {
    for (const ticket of readTickets(this.home)) this.follow(ticket);
  }

  /** Resolves to true once the card is free, or to false if this service cannot tell when the lease ends. */
  async take(text: string): Promise<boolean> {
    const ticket = parseTicket(text);
    if (!ticket) {
      throw new PilotlightError("bad-argument", {
        problem: "That is no ticket.",
        remedy: "Use `pilotlight lend`, or send pilotlight/lend.",
      });
    }
    const isFollowed = this.follow(ticket);
    if (isFollowed) await this.leases.vacateCard();
    return isFollowed;
  }

  private follow(ticket: Ticket): boolean {
    const key = formatTicket(ticket);
    if (!canFollow(ticket)) return false;
    if (this.held.has(key)) return true;
    const lease = new Lease(ticket, process.pid);
    const recheck = async (): Promise<void> => {
      if (!(await lease.holds())) this.end(key);
    };
    this.held.set(key, { lease, loan: this.leases.lend(holderOf(ticket), recheck) });
    this.keepPolling();
    return true;
  }

  private end(key: string): void {
    const held = this.held.get(key);
    if (!held) return;
    this.held.delete(key);
    removeTicket(this.home, held.lease.ticket);
    held.loan[Symbol.dispose]();
  }

  private keepPolling(): void {
    this.poll ??= this.clock.after(POLL_MS, () => {
      void this.leases.recheck().then(() => {
        this.poll = undefined;
        if (this.held.size > 0) this.keepPolling();
      });
    });
  }
}
