import type { CacheEntry } from "../cache/prefix-index";
import type { Generation, Usage } from "./generation";
import type { IsolatedGeneration } from "./isolated-generation";

/** Most urgent first. `infill` and `served` come from other programs, through `pilotlight serve`. */
export const PRIORITIES = ["completion", "infill", "chat", "served", "prefetch"] as const;
export type Priority = (typeof PRIORITIES)[number];

/** Whether someone has typed, and waits for the suggestion. */
export function isKey(priority: Priority): boolean {
  return priority === "completion" || priority === "infill";
}

export function isFromProgram(priority: Priority): boolean {
  return priority === "infill" || priority === "served";
}

/** After this long without a step, a job goes before newer ones of any priority until it has had one. */
const STARVATION_MS = 2000;

export interface Submission {
  generation: Generation;
  /** Requests with one owner continue one sequence, so they run one at a time. */
  owner: string;
  priority: Priority;
  /** Whether a user is waiting for it. By default that is so of a key, and of nothing else. */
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

/** Lower goes first. A program's jobs never move up, since a queue of them would then stand before every key. */
export function rankOf({ priority, lastProgressMs }: Job, nowMs: number): number {
  return nowMs - lastProgressMs >= STARVATION_MS && !isFromProgram(priority) ? 0 : PRIORITIES.indexOf(priority);
}

/** Sorts by rank. Within a rank `jobs` keep their order, which is that of arrival. */
export function inOrder(jobs: readonly Job[], nowMs: number): Job[] {
  return PRIORITIES.flatMap((_, rank) => jobs.filter((job) => rankOf(job, nowMs) === rank));
}
