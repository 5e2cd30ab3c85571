import type { Bytes, Token, VocabularyData } from "./engine";

export class Vocabulary {
  readonly roles: VocabularyData["roles"];
  /** How each marker reads when a model spells it out as text. */
  readonly markerTexts: readonly string[];

  private readonly pieces: Bytes;
  private readonly starts: Uint32Array;
  private readonly markers: ReadonlySet<Token>;

  constructor({ pieces, pieceLengths, markers, roles }: VocabularyData) {
    this.pieces = pieces;
    this.roles = roles;
    this.markers = new Set(markers);
    let end = 0;
    this.starts = Uint32Array.from([0, ...pieceLengths], (length) => (end += length));
    this.markerTexts = markers.map((token) => textOf(this.piece(token))).filter((text) => text.length > 2);
  }

  piece(token: Token): Bytes {
    return this.pieces.slice(this.starts[token], this.starts[token + 1]);
  }

  spell(tokens: readonly Token[]): Bytes {
    return tokens.map((token) => this.piece(token)).join("");
  }

  markerNamed(text: string): Token | undefined {
    return [...this.markers].find((token) => textOf(this.piece(token)) === text);
  }

  isMarker(token: Token): boolean {
    return this.markers.has(token);
  }
}

/** An unfinished character at the end is left out. */
export function textOf(bytes: Bytes): string {
  return new TextDecoder("utf-8", { ignoreBOM: true }).decode(Buffer.from(bytes, "latin1"), { stream: true });
}
