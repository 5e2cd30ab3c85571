import type { ModelInfo } from "../engine/engine";

/** Hybrids whose memory in llama.cpp v0.9.0 aborts if it is asked to share anything less than a whole sequence. */
const SHARES_ONLY_WHOLE = new Set(["deepseek4", "deepseek41", "glm5-next", "qwen4exp"]);

/** Where a model's state can return to after a wrong guess: the last right token, or only the start of the step. */
export type TakingBack = "to-token" | "to-step" | "never";

export function takingBackOf({ kind, architecture }: Pick<ModelInfo, "kind" | "architecture">): TakingBack {
  if (kind === "dense" || kind === "sliding-window") return "to-token";
  return SHARES_ONLY_WHOLE.has(architecture) ? "never" : "to-step";
}
