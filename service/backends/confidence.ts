// Ending a suggestion where the model becomes unsure.
import { withoutLastLetters } from "../syntax/words";

export interface Doubt {
  /** Of the output with the next token. */
  probability: number;
  minConfidence: number;
  /** Whether the output before that token could not be offered as it is. */
  isStranded: () => boolean;
}

/** Output that could not be offered yet may go on, down to the square of the threshold. */
export function stopsInDoubt({ probability, minConfidence, isStranded }: Doubt): boolean {
  return probability < minConfidence && (probability < minConfidence ** 2 || !isStranded());
}

/** Output that ends at a doubted token, cut back so that it ends between words. */
export function cutBefore(doubted: string, output: string): string {
  // The line feed shows that the line before it is whole.
  if (doubted.startsWith("\n")) return `${output}\n`;
  // Beyond ASCII anything counts as a letter, since a token may hold only part of one.
  return /^[\w\P{ASCII}]/u.test(doubted) ? withoutLastLetters(output) : output;
}
