// What a model and its device allow to be guessed.
import { isSoftware } from "../../engine/compute-backends";
import type { StateKind } from "../../engine/engine";
import { GUESSES_MAX } from "../../engine/kernels";
import type { RestartableEngine } from "../../engine/restartable-engine";
import type { SpeculatorOptions } from "./speculator";

/** Hybrids whose memory in llama.cpp v0.9.0 aborts if it is asked to share recurrent state without the rest. */
const SHARES_ONLY_WHOLE = new Set(["deepseek4", "deepseek41", "glm5-next", "qwen4exp"]);
/** A larger step takes the CPU's other attention kernel, which rounds differently and so may change a close pick. */
const CPU_STEP_TOKENS_MAX = 63;
const WORD_GUESSES_MAX = 15;

export interface Guessing extends Required<Pick<SpeculatorOptions, "guessesMax" | "placement" | "recomputes">> {
  /** Whether the model's state can take a wrong guess back. */
  isPossible: boolean;
  /** For the tokens of a half-typed word. They are guessed whatever that costs, so a wrong one must be free. */
  wordGuessesMax: () => number;
}

/** Whether a wrong guess takes the whole step back, so that the next computes its right tokens again. */
export function recomputes(kind: StateKind): boolean {
  return kind === "hybrid" || kind === "recurrent";
}

export function guessingOn(engine: Pick<RestartableEngine, "running">): Guessing {
  const { kind, architecture } = engine.running.info;
  // Mesa's software device checks guesses one at a time. They would gain nothing, and a window could not take them
  // back.
  const checksTogether = (): boolean => !engine.running.devices.some(isSoftware);
  return {
    isPossible: !SHARES_ONLY_WHOLE.has(architecture),
    recomputes: recomputes(kind),
    placement: () => engine.running.backend,
    guessesMax(known) {
      const { devices, context } = engine.running;
      const room = devices.length === 0 ? CPU_STEP_TOKENS_MAX - known : Infinity;
      return checksTogether() ? Math.min(GUESSES_MAX, context.picksPerStep - 1, room) : 0;
    },
    wordGuessesMax: () => (kind === "dense" || (kind === "sliding-window" && checksTogether()) ? WORD_GUESSES_MAX : 0),
  };
}
