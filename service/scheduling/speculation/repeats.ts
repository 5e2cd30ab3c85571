// Prompt lookup: if the latest tokens have occurred before, what followed them then is a good guess now.
import type { Token } from "../../engine/engine";

/** Longer matches predict no better. */
export const MATCH_LENGTH_MAX = 64;
/** Another match that predicts a different token counts if it is this long, or as long as the best. */
const RIVAL_LENGTH = 3;
/** A copy is looked for this far beyond where it broke off, which passes over a few changed lines. */
const RESUMING_TOKENS = 64;
/** A match there counts as this much longer. Just after a change it is as short as those that occur by chance. */
const RESUMING_BONUS = 4;

/** The token of `text` at `next`, as the place to copy from. */
export interface Place {
  text: readonly Token[];
  next: number;
}

export interface Repeat {
  token: Token;
  from: Place;
  /** How many of the latest tokens matched at the place that this one was copied from. */
  matchLength: number;
  /** Whether another match predicts a different token, as at the one name in which two similar functions differ. */
  isContested: boolean;
  /** Whether it carries on an earlier copy. */
  isResumed: boolean;
}

interface Match extends Place {
  length: number;
  /** How far it is beyond the end of an earlier copy, or Infinity. */
  skipped: number;
}

export interface Sources {
  earlierOutputs: readonly (readonly Token[])[];
  /** Where the latest copies ended. */
  copied: readonly Place[];
}

/**
 * Up to `count` tokens that followed the longest suffix of `tokens` that has occurred before, in an earlier output or in
 * `tokens` itself. Of matches that are equally good, the nearest to the end of an earlier copy wins, or else the latest.
 */
export function findRepeats(tokens: readonly Token[], { earlierOutputs, copied }: Sources, count: number): Repeat[] {
  let matches = [...earlierOutputs, tokens].flatMap((text) => matchesIn(text, tokens, copied));
  const repeats: Repeat[] = [];
  // A copy of `tokens` that runs into its own beginning goes on through the guesses, as a loop.
  const tokenOf = ({ text, next }: Match): Token | undefined => {
    const at = next + repeats.length;
    return text === tokens && at >= text.length ? repeats[at - text.length]?.token : text[at];
  };
  while (repeats.length < count) {
    matches = matches.filter((match) => tokenOf(match) !== undefined);
    if (matches.length === 0) break;
    const best = matches.reduce((leader, match) => (isBetter(match, leader) ? match : leader));
    const token = tokenOf(best) as Token;
    const matchLength = Math.min(best.length + repeats.length, MATCH_LENGTH_MAX);
    const rivalLength = Math.min(RIVAL_LENGTH, matchLength) - repeats.length;
    const isContested = matches.some((match) => match.length >= rivalLength && tokenOf(match) !== token);
    const from = { text: best.text, next: best.next + repeats.length };
    matches = matches.filter((match) => tokenOf(match) === token);
    repeats.push({ token, from, matchLength, isContested, isResumed: best.skipped < Infinity });
  }
  return repeats;
}

/** How many tokens `place` is beyond `end`. Infinity if that is too many for it to be the same copy. */
export function skippedSince(end: Place, { text, next }: Place): number {
  const skipped = next - end.next;
  return text === end.text && skipped >= 0 && skipped <= RESUMING_TOKENS ? skipped : Infinity;
}

function isBetter(a: Match, b: Match): boolean {
  const lead = scoreOf(a) - scoreOf(b);
  return lead > 0 || (lead === 0 && a.skipped < b.skipped);
}

function scoreOf({ length, skipped }: Match): number {
  return length + (skipped < Infinity ? RESUMING_BONUS : 0);
}

/**
 * The latest first. This runs for every token, so it leaves out matches that can be neither the best nor its rival. It
 * ends at two of full length, which are enough to know the best and whether it is contested.
 */
function matchesIn(text: readonly Token[], tokens: readonly Token[], copied: readonly Place[]): Match[] {
  const matches: Match[] = [];
  const last = tokens.at(-1);
  let lengthMin = 1;
  for (let next = text.length - 1, full = 0; next > 0 && full < 2; next--) {
    if (text[next - 1] !== last) continue;
    const limit = Math.min(MATCH_LENGTH_MAX, next);
    let length = 1;
    while (length < limit && text[next - 1 - length] === tokens[tokens.length - 1 - length]) length++;
    let skipped = Infinity;
    for (const end of copied) skipped = Math.min(skipped, skippedSince(end, { text, next }));
    if (length < lengthMin && skipped === Infinity) continue;
    matches.push({ text, next, length, skipped });
    lengthMin = Math.max(lengthMin, Math.min(RIVAL_LENGTH, length));
    if (length === MATCH_LENGTH_MAX) full++;
  }
  return matches;
}
