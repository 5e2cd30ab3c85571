// Lends the GPU by writing a ticket, so that no process of ours has to keep running to hold the lease.
import { messageOf } from "../base/errors";
import { checkHome, createHome, findHome, type Home } from "../base/home";
import { greet } from "../client/connect";
import { TakeTicket } from "../protocol/messages";
import { holdingTickets } from "../residency/leases/lease";
import { formatTicket, readTickets, type Ticket, writeTicket } from "../residency/leases/tickets";
import { startLeaseProxy } from "./lease-proxy";
import { withService } from "./service-client";
import { windowsShell } from "./wsl";

/** A running service deletes those that are over. Without one, they are cleared when this many have gathered. */
const TICKETS_BEFORE_CLEARING = 32;

/** Resolves once nothing of ours is on the card. With no service there is no engine, so none is started. */
export async function takeLease(ticket: Ticket): Promise<void> {
  const home = findHome();
  checkHome(home);
  record(home, ticket);
  if (await greet(home)) {
    const isFollowed = await withService((service) =>
      service.sendRequest(TakeTicket, { ticket: formatTicket(ticket) }),
    );
    if (!isFollowed) await startLeaseProxy(home, ticket, "service");
  } else if (readTickets(home).length > TICKETS_BEFORE_CLEARING) await holdingTickets(home);

  if (windowsShell()) {
    await startLeaseProxy(home, ticket, "windows").catch(() =>
      console.error(
        'pilotlight: warning: no Pilotlight on Windows answered. If your editor runs there, run "Pilotlight: Install Shell Command" in it.',
      ),
    );
  }
}

/** A disk that takes nothing at all is no reason to keep a job from running. */
function record(home: Home, ticket: Ticket): void {
  try {
    createHome(home);
    writeTicket(home, ticket);
  } catch (error) {
    console.error(`pilotlight: warning: a service that starts later will not know of this lease. ${messageOf(error)}`);
  }
}
