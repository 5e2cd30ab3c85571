// An agent's answer, as the panel shows it and a chat's file stores it.
import type { ToolCall } from "./chat";

/** `skipped`: it was stopped, or never reached. */
export const CALL_OUTCOMES = ["done", "failed", "declined", "skipped"] as const;

export interface CallResult {
  outcome: (typeof CALL_OUTCOMES)[number];
  /** What the model is told. It has passed the privacy policy. */
  result: string;
}

export interface StepCall extends Omit<ToolCall, "type">, CallResult {}

/** One answer of the model's that ended in calls. */
export interface Step {
  text: string;
  thinking?: string;
  calls: StepCall[];
}

/** The call that is being carried out, which is never stored. */
export type Activity = { callId: string } & (
  | { state: "working" | "reviewing" }
  /** `request` is exactly what would be run, or given to the editor's tool. */
  | { state: "asking"; request: string; folder?: string }
  | { state: "running"; output: string }
);
