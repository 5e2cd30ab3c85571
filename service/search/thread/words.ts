// The words of code, prose and paths, in the one form in which they are indexed and asked for.
import { stemmer } from "stemmer";
import { UNSPACED } from "../../syntax/words";

/** A longer run is data. */
const NAME_CHARACTERS_MAX = 64;
const NAMES_KEPT = 10_000;

const NAME = /[\p{L}\p{M}\p{N}_]+/gu;
const UNSPACED_RUN = new RegExp(`(${UNSPACED}+)`, "u");
/** `HTTPServer2` has `HTTP`, `Server` and `2`, and `URLs` is one. */
const PART = /\p{Lu}{2,}s(?!\p{Ll})|(?:\p{Lu}\p{M}*)+(?![\p{Ll}\p{M}])|\p{Lu}?[^\p{Lu}\p{N}_]+|\p{N}+/gu;

/** Most names in a file have just been seen, and stemming is the slow part. */
const known = new Map<string, string[]>();

/** How often each word occurs. */
export type WordCounts = Map<string, number>;

export function countWords(text: string): WordCounts {
  const counts: WordCounts = new Map();
  for (const name of namesIn(text)) {
    for (const word of wordsOfName(name)) counts.set(word, (counts.get(word) ?? 0) + 1);
  }
  return counts;
}

export function namesIn(text: string): string[] {
  return text.match(NAME) ?? [];
}

/** The stem of each part and, if there are several, the name as a whole. */
export function wordsOfName(name: string): string[] {
  let words = known.get(name);
  if (words) return words;
  if (known.size >= NAMES_KEPT) known.clear();
  // A match is a view of its whole file, and would keep that alive.
  const own = Buffer.from(name).toString();
  const parts = partsOf(own);
  words = parts.filter(isTelling).map(stemOf);
  if (parts.length > 1 && !UNSPACED_RUN.test(own)) words.push(parts.join(""));
  if (own.length <= NAME_CHARACTERS_MAX) known.set(own, words);
  return words;
}

/** In lower case. Where a script has no spaces, each two neighbouring characters are a part. */
export function partsOf(name: string): string[] {
  return name
    .normalize("NFKC")
    .split(UNSPACED_RUN)
    .flatMap((run, index) => {
      if (index % 2 === 1) return pairsOf(Array.from(run));
      return run.length > NAME_CHARACTERS_MAX ? [] : (run.match(PART) ?? []).map((part) => part.toLowerCase());
    });
}

export function stemOf(part: string): string {
  return /^[a-z]+$/.test(part) ? stemmer(part) : part;
}

function isTelling(part: string): boolean {
  return part.length > 1 || UNSPACED_RUN.test(part);
}

function pairsOf(characters: string[]): string[] {
  return characters.length === 1
    ? characters
    : characters.slice(1).map((second, at) => `${characters[at] ?? ""}${second}`);
}
