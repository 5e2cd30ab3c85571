import type { Token } from "../engine/engine";
import type { Tokenizer } from "../engine/tokenizer";

/** Beyond this a run is data, not a word, and healing it would only cost steps. */
const WORD_CHARACTERS_MAX = 32;

/** The scripts that put no space between words. */
export const UNSPACED = String.raw`[\p{scx=Han}\p{scx=Hiragana}\p{scx=Katakana}\p{sc=Thai}\p{sc=Lao}\p{sc=Khmer}\p{sc=Myanmar}\p{sc=Tibetan}]`;
const LETTER = String.raw`[\p{L}\p{M}\p{N}_]`;
const SPACED_LETTER = `(?:(?!${UNSPACED})${LETTER})`;
const ENDS_UNSPACED = new RegExp(`${UNSPACED}$`, "u");
const ENDS_IN_WORD = new RegExp(`${SPACED_LETTER}$`, "u");
const STARTS_IN_WORD = new RegExp(`^${SPACED_LETTER}`, "u");
const LAST_LETTERS = new RegExp(`(?<!${SPACED_LETTER})${SPACED_LETTER}+$`, "u");
const STARTING_WORD = new RegExp(`^${LETTER}+`, "u");

/** As tokenizers split text: a run of letters or of punctuation with its leading space, a digit, or whitespace. */
const LAST_WORD = /(?: ?[\p{L}\p{M}]+| ?[^\s\p{L}\p{M}\p{N}]+|\p{N}|\s+)$/u;
/** Those of Qwen and Llama 3 begin a word with any one character that is no letter, digit or line feed. */
const LAST_JOINED_WORD = /[^\r\n\p{L}\p{M}\p{N}][\p{L}\p{M}]+$/u;

export function isInsideWord(before: string, after: string): boolean {
  return ENDS_IN_WORD.test(before.slice(-2)) && STARTS_IN_WORD.test(after);
}

/** Whether it ends in a script, or its punctuation, that puts no space between words. */
export function endsUnspaced(text: string): boolean {
  return ENDS_UNSPACED.test(text.slice(-2)) || /[\uFF01-\uFF1F]$/.test(text);
}

export function startingWordOf(text: string): string | undefined {
  return STARTING_WORD.exec(text)?.[0];
}

export function withoutLastLetters(text: string): string {
  return text.replace(LAST_LETTERS, "");
}

/** The end of `text` that the user may not have finished. A model never saw such a fragment as whole tokens. */
export function lastWord(text: string, { joinsPunctuation = false } = {}): string {
  const tail = Array.from(text.slice(-2 * WORD_CHARACTERS_MAX))
    .slice(-WORD_CHARACTERS_MAX)
    .join("");
  return ((joinsPunctuation ? LAST_JOINED_WORD.exec(tail) : null) ?? LAST_WORD.exec(tail))?.[0] ?? "";
}

/** Splits the tokens of `text` at the last boundary before its last word, wherever this tokenizer put it. */
export async function splitOffWord(
  text: string,
  tokens: Token[],
  tokenizer: Tokenizer,
): Promise<{ kept: Token[]; word: Token[] }> {
  const word = lastWord(text, { joinsPunctuation: await tokenizer.joinsPunctuation() });
  let cut = tokens.length;
  for (let bytes = Buffer.byteLength(word); bytes > 0 && cut > 0; cut--) {
    bytes -= tokenizer.vocabulary.spell(tokens.slice(cut - 1, cut)).length;
  }
  return { kept: tokens.slice(0, cut), word: tokens.slice(cut) };
}
