import type { Token } from "../engine/engine";
import type { Vocabulary } from "./vocabulary";

/** Beyond this a run is data, not a word, and healing it would only cost steps. */
const WORD_CHARACTERS_MAX = 32;

/** As tokenizers split text: a run of letters or of punctuation with its leading space, a digit, or whitespace. */
const LAST_WORD = /(?: ?[\p{L}\p{M}]+| ?[^\s\p{L}\p{M}\p{N}]+|\p{N}|\s+)$/u;

/** The end of `text` that the user may not have finished. A model never saw such a fragment as whole tokens. */
export function lastWord(text: string): string {
  const tail = Array.from(text.slice(-2 * WORD_CHARACTERS_MAX)).slice(-WORD_CHARACTERS_MAX);
  return LAST_WORD.exec(tail.join(""))?.[0] ?? "";
}

/** Splits the tokens of `text` at the last boundary before its last word, wherever this tokenizer put it. */
export function splitOffWord(text: string, tokens: Token[], vocabulary: Vocabulary): { kept: Token[]; word: Token[] } {
  let cut = tokens.length;
  for (let bytes = Buffer.byteLength(lastWord(text)); bytes > 0 && cut > 0; cut--) {
    bytes -= vocabulary.spell(tokens.slice(cut - 1, cut)).length;
  }
  return { kept: tokens.slice(0, cut), word: tokens.slice(cut) };
}
