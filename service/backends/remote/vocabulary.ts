import type { Bytes, Token, VocabularyData } from "../../engine/engine";
import { textOf, Vocabulary } from "../../engine/vocabulary";
import type { Dialect, Spelled } from "./dialects";

/** Neither server says which tokens are a model's markers, so they are found by the names that model families use. */
const ROLE_NAMES = {
  prefix: ["<|fim_prefix|>", "<fim_prefix>", "<fim-prefix>", "<｜fim▁begin｜>", "<|code_prefix|>", "<|prefix|>"],
  suffix: ["<|fim_suffix|>", "<fim_suffix>", "<fim-suffix>", "<｜fim▁hole｜>", "<|code_suffix|>", "<|suffix|>"],
  middle: ["<|fim_middle|>", "<fim_middle>", "<fim-middle>", "<｜fim▁end｜>", "<|code_middle|>", "<|middle|>"],
  repository: ["<|repo_name|>", "<|fim_repo|>", "<reponame>"],
  file: ["<|file_sep|>"],
};
const OTHER_NAMES = ["<|endoftext|>", "<|fim_pad|>", "<fim_pad>", "<file_sep>", "<|file_separator|>", "<s>", "</s>"];
const ZETA_NAMES = ["<[fim-suffix]>", "<[fim-prefix]>", "<[fim-middle]>", "<[end\u2581of\u2581sentence]>"];
/** vLLM reads any special token in plain text, and most that have no name above look like this. */
const MARKER_SHAPE = /^<[|\uff5c].+[|\uff5c]>$/;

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

  static async probe(dialect: Dialect): Promise<ServedVocabulary> {
    const names = [...Object.values(ROLE_NAMES).flat(), ...OTHER_NAMES, ...ZETA_NAMES];
    const [named, [bare], [first]] = await Promise.all([
      dialect.tokenize(names.join("\n"), true),
      dialect.tokenize("a"),
      dialect.tokenize("a", true),
    ]);
    const markers = new Map(
      named.map(({ id, piece }) => [textOf(piece), id] as const).filter(([name]) => names.includes(name)),
    );
    const roles: VocabularyData["roles"] = { start: first?.id === bare?.id ? undefined : first?.id };
    for (const [role, choices] of Object.entries(ROLE_NAMES)) {
      roles[role as keyof typeof ROLE_NAMES] = choices.flatMap((name) => markers.get(name) ?? [])[0];
    }
    const vocabulary = new ServedVocabulary(roles, markers);
    vocabulary.learn(named);
    return vocabulary;
  }

  learn(tokens: readonly Spelled[]): Token[] {
    return tokens.map(({ id, piece }) => {
      if (!this.seen.has(id)) {
        this.seen.set(id, piece);
        const text = textOf(piece);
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
