// Prompt lookup: if the latest tokens have occurred before, what followed them then is a good guess now.
import type { Token } from "../../engine/engine";

/** Longer matches predict no better. */
const MATCH_LENGTH_MAX = 32;
/** Another match that predicts a different token counts if it is this long, or as long as the best. */
const RIVAL_LENGTH = 3;

export interface Repeat {
  token: Token;
  /** How many of the latest tokens matched at the place that this one was copied from. */
  matchLength: number;
  /** Whether another match predicts a different token, as at the one name in which two similar functions differ. */
  isContested: boolean;
}

interface Match {
  text: readonly Token[];
  next: number;
  length: number;
}

/**
 * Up to `count` tokens that followed the longest suffix of `tokens` that has occurred before, in `earlierOutputs` or in
 * `tokens` itself. Of matches that are equally long, the latest wins.
 */
export function findRepeats(
  tokens: readonly Token[],
  earlierOutputs: readonly (readonly Token[])[],
  count: number,
): Repeat[] {
  // It grows by each guess, so a copy that runs into its own beginning goes on as a loop.
  const own = [...tokens];
  let matches = [...earlierOutputs, own].flatMap((text) => matchesIn(text, tokens));
  const repeats: Repeat[] = [];
  while (repeats.length < count && matches.length > 0) {
    const best = matches.reduce((longest, match) => (match.length > longest.length ? match : longest));
    const token = best.text[best.next] as Token;
    const agrees = ({ text, next }: Match): boolean => text[next] === token;
    const isContested = matches.some((match) => !agrees(match) && match.length >= Math.min(RIVAL_LENGTH, best.length));
    repeats.push({ token, matchLength: Math.min(best.length, MATCH_LENGTH_MAX), isContested });
    own.push(token);
    matches = matches
      .filter((match) => agrees(match) && match.next + 1 < match.text.length)
      .map(({ text, next, length }) => ({ text, next: next + 1, length: length + 1 }));
  }
  return repeats;
}

/**
 * The latest first. The search ends at two of full length, which are enough to know the best and whether it is
 * contested.
 */
function matchesIn(text: readonly Token[], tokens: readonly Token[]): Match[] {
  const matches: Match[] = [];
  for (let next = text.length - 1, full = 0; next > 0 && full < 2; next--) {
    const limit = Math.min(MATCH_LENGTH_MAX, next);
    let length = 0;
    while (length < limit && text[next - 1 - length] === tokens[tokens.length - 1 - length]) length++;
    if (length > 0) matches.push({ text, next, length });
    if (length === MATCH_LENGTH_MAX) full++;
  }
  return matches;
}
