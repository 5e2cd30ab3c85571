import { NO_LEASE } from "../../client/detached";
import type { ProcessEntry } from "./process-table";
import { markOf, type ProcessTicket } from "./tickets";

/** Start times are rounded, to a second on macOS. */
const ROUNDING_MS = 1000;

/**
 * The processes that hold a ticket's lease now. A job may leave its work to an orphan in another session, so no one
 * sign is enough: a member has inherited the job's mark, is in the job's process group, or descends from a member.
 */
export function membersOf(
  ticket: ProcessTicket,
  table: ProcessEntry[],
  { known = [], servicePid }: { known?: ProcessEntry[]; servicePid?: number } = {},
): ProcessEntry[] {
  const holder = table.find(({ pid }) => pid === ticket.pid);
  const isReused = holder !== undefined && holder.startedMs > ticket.takenMs + ROUNDING_MS;
  if (ticket.kind === "process") return holder && !isReused ? [holder] : [];

  // A job that runs one of our commands may start the service, which is no part of it.
  const candidates = table.filter(({ pid, mark }) => pid !== servicePid && mark !== NO_LEASE);
  const isOfFirst = ({ pid, parent, group, startedMs }: ProcessEntry): boolean =>
    pid === ticket.pid || group === ticket.pid || (parent === ticket.pid && startedMs >= ticket.takenMs - ROUNDING_MS);
  const members = new Set(
    candidates.filter(
      (entry) =>
        entry.mark === markOf(ticket) ||
        (!isReused && isOfFirst(entry)) ||
        known.some(({ pid, startedMs }) => pid === entry.pid && startedMs === entry.startedMs),
    ),
  );

  // On Windows, a member that has ended is still its children's parent.
  const ended = known.filter((member) => !table.some(({ pid }) => pid === member.pid));
  const parents = [...members, ...ended];
  for (const { pid, startedMs } of parents) {
    for (const child of candidates) {
      if (child.parent !== pid || child.startedMs < startedMs || members.has(child)) continue;
      members.add(child);
      parents.push(child);
    }
  }
  return [...members];
}
