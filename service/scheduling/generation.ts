import type { SequenceRequest } from "../cache/sequence";
import type { Bytes, Choice, Sampling, Stops, Token } from "../engine/engine";

/**
 * What a generation wants of its next step. A pick is the engine's choice of a next token. A guess is a token that is
 * expected to be picked, and is computed in the same step so that the pick after it comes for free.
 */
export interface Proposal {
  guesses: Token[];
  /**
   * For each pick, the bytes that its token must agree with; empty for any token. It is one longer than `guesses`: one
   * pick follows the known tokens, and another follows each guess.
   */
  required: Bytes[];
  sampling?: Sampling;
  logitsKept?: number;
  /** Lets the engine go on from its pick by itself. Unless one of these is met, the generation seldom ends or turns. */
  stops?: Omit<Stops, "milliseconds">;
}

/** What speculative decoding needs to know to draft tokens for a generation. */
export interface DraftHints {
  /** The longest draft that it could still use. */
  tokensMax: number;
  /** Earlier output that it may repeat, the latest first. */
  earlierOutputs: readonly (readonly Token[])[];
  /** How much of `draft` comes before the generation would end. */
  usefulLength?: (draft: readonly Token[]) => number;
}

/** A request as the scheduler sees it: a growing list of tokens that says when it is done. */
export interface Generation extends SequenceRequest {
  /**
   * How many tokens it has generated, apart from those that only respell the word being typed. Once this is above 0,
   * `tokens` only grows.
   */
  readonly generated: number;
  readonly finished: boolean;
  propose(guessesMax: number): Proposal;
  /** Undefined while no draft is of use, as when its next tokens must spell a given word. */
  draftHints?(): DraftHints | undefined;
  accept(choice: Choice): void;
}

export interface Usage {
  promptTokensComputed: number;
  promptTokensReused: number;
  tokensGenerated: number;
}
