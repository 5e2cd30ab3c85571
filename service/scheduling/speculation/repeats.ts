// Prompt lookup: if the latest tokens have occurred before, what followed them then is a good guess now.
import { NO_TOKEN, type Token } from "../../engine/engine";

/** Longer matches predict no better. */
export const MATCH_LENGTH_MAX = 64;
/** Another match that predicts a different token counts if it is this long, or as long as the best. */
const RIVAL_LENGTH = 3;
/** In one text. A common phrase has hundreds, and the latest few show well enough whether they differ. */
const RIVALS_MAX = 16;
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
 * Up to `count` tokens that followed the longest suffix of `tokens` that has occurred before, in an earlier output or
 * in `tokens` itself. Of matches that are equally good, the nearest to the end of an earlier copy wins, or else the
 * latest.
 */
export function findRepeats(tokens: readonly Token[], { earlierOutputs, copied }: Sources, count: number): Repeat[] {
  let matches = [...earlierOutputs, tokens].flatMap((text) => matchesIn(text, tokens, copied)).sort(bestFirst);
  const repeats: Repeat[] = [];
  while (repeats.length < count) {
    const [best] = matches;
    if (!best) break;
    const token = nextOf(best, tokens, repeats);
    if (token === undefined) {
      matches.shift();
      continue;
    }
    const matchLength = Math.min(best.length + repeats.length, MATCH_LENGTH_MAX);
    const rivalLength = Math.min(RIVAL_LENGTH, matchLength) - repeats.length;
    let isContested = false;
    if (matches.length > 1) {
      matches = matches.filter((match) => {
        const own = nextOf(match, tokens, repeats);
        isContested ||= own !== token && own !== undefined && match.length >= rivalLength;
        return own === token;
      });
    }
    const from = { text: best.text, next: best.next + repeats.length };
    repeats.push({ token, from, matchLength, isContested, isResumed: best.skipped < Infinity });
  }
  return repeats;
}

/** What a match predicts after `repeats`. A copy of `tokens` that runs into its own beginning goes on as a loop. */
function nextOf({ text, next }: Place, tokens: readonly Token[], repeats: readonly Repeat[]): Token | undefined {
  const at = next + repeats.length;
  if (at < text.length) return text[at];
  return text === tokens ? repeats[at - text.length]?.token : undefined;
}

/** How many tokens `place` is beyond `end`. Infinity if that is too many for it to be the same copy. */
export function skippedSince(end: Place, { text, next }: Place): number {
  const skipped = next - end.next;
  return text === end.text && skipped >= 0 && skipped <= RESUMING_TOKENS ? skipped : Infinity;
}

function bestFirst(a: Match, b: Match): number {
  return scoreOf(b) - scoreOf(a) || (a.skipped === b.skipped ? 0 : a.skipped - b.skipped);
}

function scoreOf({ length, skipped }: Match): number {
  return length + (skipped < Infinity ? RESUMING_BONUS : 0);
}

/** The latest first. This runs for every token, so it keeps only what could be the best or its rival. */
function matchesIn(text: readonly Token[], tokens: readonly Token[], copied: readonly Place[]): Match[] {
  const matches: Match[] = [];
  const ends = copied.filter((end) => end.text === text);
  let longest = 0;
  let rivals = 0;
  let full = 0;
  for (const next of placesAfter(tokens.at(-1) ?? NO_TOKEN, text).reverse()) {
    const limit = Math.min(MATCH_LENGTH_MAX, next, tokens.length);
    let length = 1;
    while (length < limit && text[next - 1 - length] === tokens[tokens.length - 1 - length]) length++;
    let skipped = Infinity;
    for (const end of ends) skipped = Math.min(skipped, skippedSince(end, { text, next }));

    if (length > longest && longest < RIVAL_LENGTH) rivals = 0;
    const isRival = length >= Math.min(RIVAL_LENGTH, longest) && rivals++ < RIVALS_MAX;
    if (isRival || length > longest || skipped < Infinity) matches.push({ text, next, length, skipped });
    longest = Math.max(longest, length);
    // Two of full length are enough to know the best and whether it is contested.
    if (length === MATCH_LENGTH_MAX && ++full === 2) break;
  }
  return matches;
}

/** `indexOf` is vectorised, and several times as quick as a loop or `lastIndexOf`. */
function placesAfter(token: Token, text: readonly Token[]): number[] {
  const places: number[] = [];
  for (let next = text.indexOf(token) + 1; next > 0 && next < text.length; next = text.indexOf(token, next) + 1) {
    places.push(next);
  }
  return places;
}
