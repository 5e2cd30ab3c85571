import type { SequenceRequest } from "../cache/sequence";
import type { Bytes, Choice, Sampling, Token } from "../engine/engine";

/** What to try in one step: tokens guessed to come next, and the bytes that each pick must agree with. */
export interface Proposal {
  guesses: Token[];
  /** One more than `guesses`: a pick follows the known tokens, and another follows each guess. */
  required: Bytes[];
  sampling?: Sampling;
  keepsLogits?: boolean;
}

/** What a generation can use of a draft just now. */
export interface DraftHints {
  tokensMax: number;
  /** Earlier output that it may repeat, the latest first. */
  earlierOutputs: readonly (readonly Token[])[];
  /** How much of `draft` comes before the generation would end. */
  usefulLength?: (draft: readonly Token[]) => number;
}

/** A request as the scheduler sees it: a growing list of tokens that says when it is done. */
export interface Generation extends SequenceRequest {
  /** New tokens, not counting those that only spell what the user typed. From the first on, `tokens` only grows. */
  readonly generated: number;
  readonly finished: boolean;
  propose(guessesMax: number): Proposal;
  /** Undefined while it is not writing freely. */
  draftHints?(): DraftHints | undefined;
  accept(choice: Choice): void;
}

export interface Usage {
  promptTokensComputed: number;
  promptTokensReused: number;
  tokensGenerated: number;
}
