import type { Engine, Token } from "./engine";
import { textOf, type Vocabulary } from "./vocabulary";

/** Some pre-tokenizers recurse once a character, so a long enough run of one kind overflows their stack. */
const LONG_RUN = /\S{1000}|\s{1000}/gu;

/** A probe. If a vocabulary has tokens such as `(self` or `.get`, it shows when this is tokenized. */
const PUNCTUATED_WORDS = "a(self.get_id";
/** A control character, which no tokenizer joins to what follows it. */
const SENTINEL = "\u0001";

/** Turns the user's text into tokens, never into markers. */
export class Tokenizer {
  private joins?: boolean;
  /** SentencePiece puts a space before each text. Known once it has done so. */
  private addsSpace = false;

  constructor(
    private readonly engine: Pick<Engine, "tokenize">,
    readonly vocabulary: Vocabulary,
  ) {}

  /**
   * The tokens spell exactly `text`. With `isWholeText`, a space that the tokenizer adds at the start is kept, as in
   * training.
   */
  async encode(text: string, { isWholeText = false } = {}): Promise<Token[]> {
    if (text === "") return [];
    const tokens = await this.tokenize(splitLongRuns(text), isWholeText);
    if (!tokens.some((token) => this.vocabulary.isMarker(token))) return tokens;
    return (await Promise.all(tokens.map((token) => this.defuse(token)))).flat();
  }

  /** Whether one token may hold a word and the punctuation before it. */
  async joinsPunctuation(): Promise<boolean> {
    const isJoined = (token: Token): boolean => /^[(._][a-z]/.test(this.vocabulary.piece(token));
    return (this.joins ??= (await this.encode(PUNCTUATED_WORDS)).some(isJoined));
  }

  /**
   * Turns a marker back into plain text. llama.cpp matches one there if the file does not flag it as a control token.
   */
  private async defuse(token: Token): Promise<Token[]> {
    if (!this.vocabulary.isMarker(token)) return [token];
    const [first = "", ...rest] = textOf(this.vocabulary.piece(token));
    return (await this.tokenize([first, rest.join("")], false)).filter((half) => !this.vocabulary.isMarker(half));
  }

  /**
   * If the tokenizer adds a space, a sentinel is put before each part, and the tokens up to it are dropped afterwards.
   */
  private async tokenize(parts: string[], isWholeText: boolean): Promise<Token[]> {
    const { addsSpace, vocabulary } = this;
    const isGuarded = (index: number): boolean => addsSpace && !(isWholeText && index === 0);
    const runs = await this.engine.tokenize(parts.map((part, index) => (isGuarded(index) ? SENTINEL + part : part)));
    if (addsSpace) {
      const endOfSentinel = (run: Token[]): number =>
        run.findIndex((token) => vocabulary.piece(token).endsWith(SENTINEL)) + 1;
      return runs.flatMap((run, index) => (isGuarded(index) ? run.slice(endOfSentinel(run)) : run));
    }
    const [first = ""] = parts;
    const leadingSpaces = first.search(/[^ ]|$/);
    const spelled = vocabulary.spell(runs[0]?.slice(0, leadingSpaces + 1) ?? []);
    const hasGainedSpace = spelled.startsWith(" ".repeat(leadingSpaces + 1));
    if (!hasGainedSpace) return runs.flat();
    this.addsSpace = true;
    return this.tokenize(parts, isWholeText);
  }
}

function splitLongRuns(text: string): string[] {
  const cuts = [0, ...Array.from(text.matchAll(LONG_RUN), (run) => run.index + run[0].length)];
  return cuts.map((start, index) => text.slice(start, cuts[index + 1]));
}
