import type { Intent } from "../cache/sequence";
import type { Bytes, Choice, Sampling, Token } from "../engine/engine";

/** What to try in one step: tokens guessed to come next, and the bytes that each pick must agree with. */
export interface Proposal {
  guesses: Token[];
  /** One more than `guesses`: a pick follows the known tokens, and another follows each guess. */
  required: Bytes[];
  sampling?: Sampling;
}

/** A request as the scheduler sees it: a growing list of tokens that says when it is done. */
export interface Generation extends Intent {
  /** New tokens, not counting those that only spell what the user typed. From the first on, `tokens` only grows. */
  readonly generated: number;
  readonly finished: boolean;
  propose(guessesMax: number): Proposal;
  accept(choice: Choice): void;
}

export interface Usage {
  promptTokensComputed: number;
  promptTokensReused: number;
  tokensGenerated: number;
}
