// A command line that is still being typed. A shell's parser would refuse its open quote, and drop its last space.
import type { Shell } from "./scripts";

export interface TypedLine {
  /** Without their quotes. The last is the one at the cursor, and may be empty. */
  words: string[];
  /** The quote that is open at the cursor. */
  quote?: string;
}

export function splitLine(line: string, shell: Shell): TypedLine {
  const escape = shell === "powershell" ? "`" : "\\";
  const words: string[] = [];
  let word: string | undefined;
  let quote: string | undefined;
  let isEscaped = false;
  for (const character of line) {
    if (isEscaped) {
      isEscaped = false;
      if (character !== "\n") word = (word ?? "") + character;
    } else if (character === escape && quote !== "'") {
      isEscaped = true;
    } else if (character === quote || (!quote && `'"`.includes(character))) {
      quote = quote ? undefined : character;
      word ??= "";
    } else if (quote || /\S/.test(character)) {
      word = (word ?? "") + character;
    } else if (word !== undefined) {
      words.push(word);
      word = undefined;
    }
  }
  return { words: [...words, word ?? ""], quote };
}
