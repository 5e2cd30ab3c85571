import type { Engine, Token } from "../engine/engine";
import { textOf, type Vocabulary } from "./vocabulary";

/** Some pre-tokenizers recurse once a character, so a long enough run of one kind overflows their stack. */
const LONG_RUN = /\S{1000}|\s{1000}/gu;

/** Turns the user's text into tokens, never into markers. */
export class Tokenizer {
  constructor(
    private readonly engine: Pick<Engine, "tokenize">,
    readonly vocabulary: Vocabulary,
  ) {}

  async encode(text: string): Promise<Token[]> {
    if (text === "") return [];
    const tokens = (await this.engine.tokenize(splitLongRuns(text))).flat();
    if (!tokens.some((token) => this.vocabulary.isMarker(token))) return tokens;
    return (await Promise.all(tokens.map((token) => this.defuse(token)))).flat();
  }

  /** llama.cpp matches a marker in plain text when the file does not flag it as a control token. */
  private async defuse(token: Token): Promise<Token[]> {
    if (!this.vocabulary.isMarker(token)) return [token];
    const [first = "", ...rest] = textOf(this.vocabulary.piece(token));
    const halves = await this.engine.tokenize([first, rest.join("")]);
    return halves.flat().filter((half) => !this.vocabulary.isMarker(half));
  }
}

function splitLongRuns(text: string): string[] {
  const cuts = [0, ...Array.from(text.matchAll(LONG_RUN), (run) => run.index + run[0].length)];
  return cuts.map((start, index) => text.slice(start, cuts[index + 1]));
}
