import type { Bytes, Token, VocabularyData } from "../../engine/engine";
import { textOf, Vocabulary } from "../../engine/vocabulary";
import type { Extensions, Spelled } from "./dialects/extensions";
import { ALL_NAMES, MARKER_SHAPE, rolesAmong } from "./marker-names";

/** A server's vocabulary, as far as its answers have shown it. That covers every token that a prompt can hold. */
export class ServedVocabulary extends Vocabulary {
  override readonly markerTexts: readonly string[];

  private readonly seen = new Map<Token, Bytes>();
  private readonly seenMarkers = new Set<Token>();

  private constructor(
    roles: VocabularyData["roles"],
    readonly markersByName: ReadonlyMap<string, Token>,
  ) {
    super({ pieces: "", pieceLengths: [], markers: [], roles });
    this.markerTexts = [...markersByName.keys()];
  }

  static async probe(server: Pick<Extensions, "tokenize">): Promise<ServedVocabulary> {
    const [named, [bare], [first]] = await Promise.all([
      server.tokenize(ALL_NAMES.join("\n"), true),
      server.tokenize("a"),
      server.tokenize("a", true),
    ]);
    const markers = new Map(
      named.map(({ id, piece }) => [textOf(piece), id] as const).filter(([name]) => ALL_NAMES.includes(name)),
    );
    const roles = { start: first?.id === bare?.id ? undefined : first?.id, ...rolesAmong(markers) };
    const vocabulary = new ServedVocabulary(roles, markers);
    vocabulary.learn(named);
    return vocabulary;
  }

  learn(tokens: readonly Spelled[]): Token[] {
    return tokens.map(({ id, piece }) => {
      if (!this.seen.has(id)) {
        this.seen.set(id, piece);
        const text = textOf(piece);
        // vLLM reads any special token in plain text.
        if (this.markersByName.has(text) || MARKER_SHAPE.test(text)) this.seenMarkers.add(id);
      }
      return id;
    });
  }

  override piece(token: Token): Bytes {
    return this.seen.get(token) ?? "";
  }

  override markerNamed(text: string): Token | undefined {
    return this.markersByName.get(text);
  }

  override isMarker(token: Token): boolean {
    return this.seenMarkers.has(token) || token === this.roles.start;
  }
}
