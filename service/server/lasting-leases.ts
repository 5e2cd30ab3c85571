import { Lease } from "../residency/leases/lease";
import { canFollow, formatTicket, holderOf, readTickets, removeTicket, type Ticket } from "../residency/leases/tickets";
import type { Home } from "../base/home";
import type { Clock } from "../base/clock";
import type { Steward } from "./steward";

/** For the status. Whatever would use the card checks for itself. */
const POLL_MS = 1000;

/** Keeps the card lent for as long as each ticket holds. */
export class LastingLeases {
  private readonly held = new Map<string, { lease: Lease; loan: Disposable }>();
  private poll?: Disposable;

  constructor(
    private readonly home: Home,
    private readonly steward: Pick<Steward, "lend" | "card">,
    private readonly clock: Clock,
  ) {}

  /** Call once the service listens. A command writes its ticket before it looks for one, so none is missed. */
  restore(): void {
    for (const ticket of readTickets(this.home)) this.take(ticket);
  }

  /** Returns false if this service cannot tell when it ends. */
  take(ticket: Ticket): boolean {
    const key = formatTicket(ticket);
    if (!canFollow(ticket)) return false;
    if (this.held.has(key)) return true;
    const lease = new Lease(ticket, process.pid);
    const recheck = async (): Promise<void> => {
      if (!(await lease.holds())) this.end(key);
    };
    this.held.set(key, { lease, loan: this.steward.lend(holderOf(ticket), recheck) });
    this.keepPolling();
    return true;
  }

  endWhere(isEnded: (ticket: Ticket) => boolean): void {
    for (const [key, { lease }] of this.held) if (isEnded(lease.ticket)) this.end(key);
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
      void this.steward.card.recheckLeases().then(() => {
        this.poll = undefined;
        if (this.held.size > 0) this.keepPolling();
      });
    });
  }
}
