import type { CacheEntry } from "../cache/prefix-index";
import type { Generation, Usage } from "./generation";
import type { IsolatedGeneration } from "./isolated-generation";

/** Most urgent first. */
export const PRIORITIES = ["completion", "chat", "prefetch"] as const;
export type Priority = (typeof PRIORITIES)[number];

/** After this long without a step, a job goes before newer ones of any priority until it has had one. */
const STARVATION_MS = 2000;

export interface Submission {
  generation: Generation;
  /** Requests with one owner continue one sequence, so they run one at a time. */
  owner: string;
  priority: Priority;
  /** Whether a user is waiting for it. By default that is so of a completion, and of nothing else. */
  isAwaited?: boolean;
  /** Set for a prefetch that the next key will probably need. */
  isExpected?: boolean;
  /** How long each step of its prompt may take, and so keep a key waiting. By default the pacer decides. */
  stepMs?: number;
  signal: AbortSignal;
}

/** A submission, with what the scheduler knows of its progress. */
export interface Job extends Submission {
  generation: IsolatedGeneration;
  usage: Usage;
  /** Set once it has a sequence. */
  entry?: CacheEntry;
  hasStarted: boolean;
  /** How many tokens are known to match its sequence's, so that a long answer is not compared afresh at each step. */
  agreedLength: number;
  lastProgressMs: number;
  resolve: (usage: Usage) => void;
  reject: (error: unknown) => void;
}

/** Lower goes first. */
export function rankOf(job: Job, nowMs: number): number {
  return nowMs - job.lastProgressMs >= STARVATION_MS ? 0 : PRIORITIES.indexOf(job.priority);
}

/** Sorts by rank. Within a rank `jobs` keep their order, which is that of arrival. */
export function inOrder(jobs: readonly Job[], nowMs: number): Job[] {
  return PRIORITIES.flatMap((_, rank) => jobs.filter((job) => rankOf(job, nowMs) === rank));
}
