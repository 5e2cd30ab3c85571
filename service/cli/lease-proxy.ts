// A service on Windows, or in a sandbox, cannot see this side's processes, and so cannot tell when a job ends. A proxy
// process watches the job here. Meanwhile it holds an ordinary lease there, which ends when the proxy disconnects.
import { once } from "node:events";
import { setTimeout as delay } from "node:timers/promises";
import type { MessageConnection } from "vscode-languageserver-protocol";
import { PilotlightError } from "../base/errors";
import { findHome, type Home } from "../base/home";
import { spawnDetached } from "../client/detached";
import { Lend } from "../protocol/messages";
import { Lease } from "../residency/leases/lease";
import { formatTicket, hasTicket, holderOf, parseTicket, type Ticket } from "../residency/leases/tickets";
import { withService } from "./service-client";
import { withWindowsService } from "./wsl";

const POLL_MS = 250;
const ROUTES = { service: withService, windows: withWindowsService };
type Route = keyof typeof ROUTES;

/** Resolves once the proxy has been granted its lease. */
export async function startLeaseProxy(home: Home, ticket: Ticket, route: Route): Promise<void> {
  const args = [__filename, "keep-lease", route, formatTicket(ticket)];
  const proxy = spawnDetached(home, args, ["ignore", "pipe", "ignore"]);
  const granted = proxy.stdout && once(proxy.stdout, "data").then(() => true);
  const isGranted = await Promise.race([granted, once(proxy, "close").then(() => false)]);
  proxy.stdout?.destroy();
  proxy.unref();
  if (isGranted) return;
  throw new PilotlightError("service-unavailable", {
    problem: "The Pilotlight service did not lend the GPU.",
    remedy: "Run `pilotlight stop`, and try again.",
  });
}

/** What the proxy process runs, as the hidden command `keep-lease`. */
export async function runLeaseProxy(route: Route, text: string): Promise<void> {
  const ticket = parseTicket(text);
  if (!ticket) throw new PilotlightError("bad-argument", { problem: `${text} is no ticket.`, remedy: "Use `lend`." });
  void untilOver(findHome(), ticket).then(() => process.exit(0));

  let wasGranted = false as boolean;
  const hold = async (connection: MessageConnection): Promise<void> => {
    const closed = new Promise((resolve) => connection.onClose(resolve));
    await connection.sendRequest(Lend, { id: "proxy", name: holderOf(ticket).name });
    if (!wasGranted) console.log("granted");
    wasGranted = true;
    await closed;
  };
  // A service that is stopped or updated forgets such a lease, so the next one is asked.
  for (;;) {
    await ROUTES[route](hold).catch(() => undefined);
    if (!wasGranted) process.exit(1);
    await delay(POLL_MS);
  }
}

async function untilOver(home: Home, ticket: Ticket): Promise<void> {
  const lease = new Lease(ticket);
  // Resuming takes the ticket away.
  const wasRecorded = hasTicket(home, ticket);
  while ((await lease.holds()) && hasTicket(home, ticket) === wasRecorded) await delay(POLL_MS);
}
