// Tokens for a server that takes only text. They are made up here, so that prompts are laid out and fitted as ever.
import type { Bytes, Token } from "../../../engine/engine";
import { Tokenizer } from "../../../engine/tokenizer";
import { Vocabulary } from "../../../engine/vocabulary";
import { rolesAmong } from "../marker-names";

/** Shorter than real tokens mostly are, so that a count errs on the long side. None has more than six bytes. */
function piecesAfter(lead: string): RegExp {
  const word = `${lead}?(?:[A-Z]{2}(?![a-z])|[A-Za-z][a-z]{0,4})`;
  const indentation = String.raw` {1,4}(?![!-~])`;
  const beyondAscii = String.raw`[\xc0-\xff][\x80-\xbf]|[\x80-\xbf]{1,2}`;
  return new RegExp([word, " [!-/:-@[-`{-~]", indentation, beyondAscii, "[^]"].join("|"), "g");
}

const PIECES = piecesAfter(" ");
const JOINED_PIECES = piecesAfter("[ (._]");
/** Tokenizers cut text at least this finely before they look for tokens in it. */
const WORDS = /[^\s\p{L}\p{M}\p{N}]?[\p{L}\p{M}]+|\p{N}+|[^\s\p{L}\p{M}\p{N}]+/gu;

/** A piece's token is its own bytes, read as a number, so that none has to be remembered. Markers are negative. */
export class EstimatedVocabulary extends Vocabulary {
  constructor(
    private readonly markerNames: readonly string[],
    override readonly markerTexts: readonly string[],
  ) {
    const roles = rolesAmong(new Map(markerNames.map((name, index) => [name, ~index])));
    super({ pieces: "", pieceLengths: [], markers: [], roles });
  }

  override piece(token: Token): Bytes {
    if (this.isMarker(token)) return bytesOf(this.markerNames[~token] ?? "");
    let piece = "";
    for (let rest = token; rest > 1; rest = Math.floor(rest / 256)) piece = String.fromCharCode(rest % 256) + piece;
    return piece;
  }

  override markerNamed(text: string): Token | undefined {
    return this.markerNames.includes(text) ? ~this.markerNames.indexOf(text) : undefined;
  }

  override isMarker(token: Token): boolean {
    return token < 0;
  }
}

/** With `joinsPunctuation`, a word takes the bracket or dot before it, as the model's own tokens do. */
export function estimatingTokenizer(vocabulary: EstimatedVocabulary, joinsPunctuation: boolean): Tokenizer {
  const tokenize = (text: string): Token[] =>
    (bytesOf(text).match(joinsPunctuation ? JOINED_PIECES : PIECES) ?? []).map(tokenOf);
  return new Tokenizer({ tokenize: (texts) => Promise.resolve(texts.map(tokenize)) }, vocabulary);
}

/** A count that errs on the short side. */
export function fewestTokensIn(text: string): number {
  return text.match(WORDS)?.length ?? 0;
}

/** The leading 1 keeps a piece's length. */
function tokenOf(piece: Bytes): Token {
  let token = 1;
  for (let at = 0; at < piece.length; at++) token = 256 * token + piece.charCodeAt(at);
  return token;
}

function bytesOf(text: string): Bytes {
  return Buffer.from(text).toString("latin1");
}
