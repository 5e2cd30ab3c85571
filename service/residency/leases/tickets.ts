// A ticket is a lease on disk, which outlasts the service. It is an empty file with everything in its name, so that one
// can be written even to a full disk.
import { existsSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Home } from "../../base/home";
import type { Holder } from "../../protocol/messages";
import { processClockMs, type ProcessScope, processScope } from "./process-table";

/** Keeps a ticket's file name short enough for every file system. */
const NAME_BYTES_MAX = 60;
const TIMED = /^lease\.until\.(\d{1,15})$/;
const OF_PROCESS = /^lease\.(job|process)\.(\w+)\.(\d+)\.(\d+)\.(\d+)\.([\w-]*)$/;

export interface TimedTicket {
  kind: "until";
  untilMs: number;
}

export interface ProcessTicket extends ProcessScope {
  /** A job is the process and all that it starts. */
  kind: "job" | "process";
  pid: number;
  /** On the process clock. One that has this id and started later is another process. */
  takenMs: number;
  name: string;
}

export type Ticket = TimedTicket | ProcessTicket;

export function ticketFor(kind: ProcessTicket["kind"], pid: number, name: string): ProcessTicket {
  const { read } = new TextEncoder().encodeInto(name, new Uint8Array(NAME_BYTES_MAX));
  return { kind, pid, name: name.slice(0, read), takenMs: processClockMs(), ...processScope() };
}

/** What a job's processes inherit. It is a number, so that it can be a resource limit as well as a variable. */
export function markOf({ pid, takenMs }: ProcessTicket): string {
  return `${takenMs}${String(pid).padStart(7, "0")}`;
}

export function holderOf(ticket: Ticket): Holder {
  if (ticket.kind === "until") return { kind: "user", name: "you", until: new Date(ticket.untilMs).toISOString() };
  return { kind: "command", name: ticket.name };
}

export function formatTicket(ticket: Ticket): string {
  if (ticket.kind === "until") return `lease.until.${ticket.untilMs}`;
  const { kind, boot, namespace, pid, takenMs, name } = ticket;
  return ["lease", kind, boot, namespace, pid, takenMs, Buffer.from(name).toString("base64url")].join(".");
}

export function parseTicket(text: string): Ticket | undefined {
  const untilMs = TIMED.exec(text)?.[1];
  if (untilMs) return { kind: "until", untilMs: Number(untilMs) };
  const [, kind, boot = "", namespace = "", pid, takenMs, encoded = ""] = OF_PROCESS.exec(text) ?? [];
  if (kind !== "job" && kind !== "process") return undefined;
  const name = Buffer.from(encoded, "base64url")
    .toString()
    .replaceAll(/\p{Cc}/gu, " ");
  return { kind, boot, namespace, pid: Number(pid), takenMs: Number(takenMs), name };
}

/** False for one from a sandbox or a container that shares the folder, whose processes have other ids here. */
export function canFollow(ticket: Ticket): boolean {
  if (ticket.kind === "until") return true;
  const { boot, namespace } = processScope();
  return ticket.boot !== boot || ticket.namespace === namespace;
}

export function readTickets({ runFolder }: Home): Ticket[] {
  const names = existsSync(runFolder) ? readdirSync(runFolder) : [];
  return names.flatMap((name) => parseTicket(name) ?? []).filter(canFollow);
}

export function writeTicket(home: Home, ticket: Ticket): void {
  writeFileSync(pathOf(home, ticket), "", { mode: 0o600 });
}

export function hasTicket(home: Home, ticket: Ticket): boolean {
  return existsSync(pathOf(home, ticket));
}

export function removeTicket(home: Home, ticket: Ticket): void {
  try {
    rmSync(pathOf(home, ticket), { force: true });
  } catch {
    // Whoever reads it next finds it over, too.
  }
}

function pathOf({ runFolder }: Home, ticket: Ticket): string {
  return join(runFolder, formatTicket(ticket));
}
