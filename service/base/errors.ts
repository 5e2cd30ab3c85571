export type ErrorCode =
  | "backend-unavailable"
  | "bad-argument"
  | "bad-setting"
  | "busy"
  | "device-missing"
  | "download-failed"
  | "engine-died"
  | "hub-refused"
  | "internal"
  | "lent"
  | "memory-short"
  | "model-damaged"
  | "model-missing"
  | "model-unsupported"
  | "no-model"
  | "over-budget"
  | "request-too-large"
  | "runtime-unsuitable"
  | "server-failed"
  | "server-key-refused"
  | "server-unavailable"
  | "service-unavailable"
  | "store-unusable";

const TEMPORARY: readonly ErrorCode[] = [
  "backend-unavailable",
  "busy",
  "device-missing",
  "download-failed",
  "engine-died",
  "hub-refused",
  "internal",
  "memory-short",
  "server-failed",
  "server-unavailable",
  "service-unavailable",
  "store-unusable",
];

/** A stable code for programs; the cause and a next step for people. */
export interface Problem {
  code: ErrorCode;
  problem: string;
  remedy: string;
}

export class PilotlightError extends Error implements Problem {
  readonly problem: string;
  readonly remedy: string;

  constructor(
    readonly code: ErrorCode,
    { problem, remedy }: Omit<Problem, "code">,
  ) {
    super(`${problem} ${remedy}`);
    this.problem = problem;
    this.remedy = remedy;
  }
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

export function problemOf(error: unknown): Problem {
  if (error instanceof PilotlightError) return { code: error.code, problem: error.problem, remedy: error.remedy };
  return {
    code: "internal",
    problem: `Pilotlight failed unexpectedly: ${messageOf(error)}.`,
    remedy: "Try again. If it repeats, report it with the output of `pilotlight doctor`.",
  };
}

/** Whether the same thing may work later, once the network is back, room is made or terms are accepted. */
export function isTemporary({ code }: Pick<Problem, "code">): boolean {
  return TEMPORARY.includes(code);
}

export function hasCode(error: unknown, ...codes: string[]): boolean {
  return error instanceof Error && "code" in error && codes.includes(String(error.code));
}

export function isDiskFull(error: unknown): boolean {
  // Node 20 has no name for a quota's error, which is number 122 on Linux.
  return hasCode(error, "ENOSPC", "EDQUOT", "Unknown system error -122");
}
