// What is indexed of one file.
import { posix } from "node:path";
import type { Definition } from "./definitions";
import { countWords } from "./words";

/** Ranking barely tells 20 uses of a word from 30, and one letter for a band of counts takes far less room than positions. */
export const BANDS = [
  { mark: "a", from: 1, typical: 1 },
  { mark: "b", from: 2, typical: 2.4 },
  { mark: "c", from: 4, typical: 5.5 },
  { mark: "d", from: 9, typical: 13 },
  { mark: "e", from: 21, typical: 40 },
] as const;
export const IN_NAME = "n";
export const IN_PATH = "p";
export const IN_FILE_NAME = "f";

/** A file with more is a table or a word list. Its commonest are kept. */
const WORDS_MAX = 4000;

export interface FileWords {
  /** Each is a mark for where or how often a word occurs, and then the word. */
  terms: string[];
  /** How many words its text has. */
  length: number;
}

export function wordsOfFile(path: string, text: string, definitions: readonly Definition[]): FileWords {
  // The whole names in a text would make the index three times as large. Pieces are ranked with them.
  const counts = [...countWords(text, "stems")];
  const length = counts.reduce((sum, [, count]) => sum + count, 0);
  const kept = counts.length > WORDS_MAX ? counts.sort((a, b) => b[1] - a[1]).slice(0, WORDS_MAX) : counts;
  const marked = (mark: string, words: string): string[] => Array.from(countWords(words).keys(), (word) => mark + word);
  return {
    terms: [
      ...kept.map(([word, count]) => (BANDS.findLast(({ from }) => count >= from) ?? BANDS[0]).mark + word),
      ...marked(IN_NAME, definitions.map(({ name }) => name).join(" ")),
      ...marked(IN_PATH, path),
      ...marked(IN_FILE_NAME, posix.parse(path).name),
    ],
    length,
  };
}
