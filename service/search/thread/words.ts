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

export interface Name {
  /** The stem of each part. */
  stems: string[];
  /** Those and, if it has several parts, the name as a whole. */
  words: string[];
}

/** Most names in a file have just been seen, and stemming is the slow part. */
const known = new Map<string, Name>();

/** How often each word occurs. */
export function countWords(text: string, which: keyof Name = "words"): Map<string, number> {
  const counts = new Map<string, number>();
  for (const name of namesIn(text)) {
    for (const word of readName(name)[which]) counts.set(word, (counts.get(word) ?? 0) + 1);
  }
  return counts;
}

export function namesIn(text: string): string[] {
  return text.match(NAME) ?? [];
}

export function readName(written: string): Name {
  const seen = known.get(written);
  if (seen) return seen;
  if (known.size >= NAMES_KEPT) known.clear();
  // A match is a view of its whole file, and would keep that alive.
  const own = Buffer.from(written).toString();
  const parts = partsOf(own);
  const stems = parts.filter(isTelling).map(stemOf);
  const name = { stems, words: parts.length > 1 && !UNSPACED_RUN.test(own) ? [...stems, parts.join("")] : stems };
  if (own.length <= NAME_CHARACTERS_MAX) known.set(own, name);
  return name;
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
