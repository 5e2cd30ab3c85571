import type { CacheEntry } from "../cache/prefix-index";
import type { SequenceCache } from "../cache/sequence-cache";
import { isFromProgram, isKey, type Job, rankOf } from "./job";

/**
 * Gives waiting jobs a slot and every block that they could need, so that the engine never meets a full cache.
 * It stops at the first that does not fit, or small jobs could keep a large one out for ever. Only those in `ready`
 * are admitted, but any in `queue` may have to make room.
 */
export async function admitWaiting(
  ready: readonly Job[],
  queue: readonly Job[],
  cache: SequenceCache,
  nowMs: number,
): Promise<void> {
  for (const job of ready) {
    if (job.entry?.use === "running") continue;
    job.entry ??= await cache.claim(job.owner, job.generation);
    if (!job.entry) continue; // its owner's previous request has not ended

    const lessUrgent = (): Job[] => queue.filter((other) => rankOf(other, nowMs) > rankOf(job, nowMs));
    // Later jobs wait behind this one.
    if (!(await admitOver(lessUrgent, job.entry, job, cache))) return;
  }
}

/** Admits `job`, suspending running jobs until there is room, the least urgent first. False if there never is. */
async function admitOver(lessUrgent: () => Job[], entry: CacheEntry, job: Job, cache: SequenceCache): Promise<boolean> {
  if (await cache.admit(entry, job.generation)) return true;
  for (const other of lessUrgent().reverse()) {
    // With the host full, a program's work is computed again later, so that no key waits for its end.
    const mayLoseWork = isKey(job.priority) && isFromProgram(other.priority);
    if (other.entry?.use !== "running" || !(await cache.suspend(other.entry, { mayLoseWork }))) continue;
    if (mayLoseWork) other.agreedLength = 0;
    if (await cache.admit(entry, job.generation)) return true;
  }
  return false;
}
