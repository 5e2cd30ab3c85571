import { LRUCache } from "lru-cache";
import type { Bytes, Engine, ModelInfo, Token } from "../../engine/engine";
import { Tokenizer } from "../../engine/tokenizer";
import { textOf, Vocabulary } from "../../engine/vocabulary";
import { literally } from "../../syntax/notations/pairs";

/** A noncharacter, which Unicode sets aside for a program's own use. */
const BREAK = "\ufdd0";
const REMEMBERED_CHARACTERS = 16_000_000;

/** Undoes `PromptTokenizer.protect`. */
export function unprotected(text: string): string {
  return text.replaceAll(BREAK, "");
}

function endsInsideCharacter(bytes: Bytes): boolean {
  const end = bytes.slice(-3);
  return textOf(end) !== Buffer.from(end, "latin1").toString();
}

/** Tokenizes a rendered template, so that only the template's own text becomes control tokens. */
export class PromptTokenizer {
  /** Its markers include tags such as `<think>`, which the template uses and the file does not flag as control tokens. */
  readonly vocabulary: Vocabulary;
  readonly plain: Tokenizer;

  private readonly markers: Map<string, Token>;
  private readonly markerPattern: RegExp;
  private readonly trimsAfter: Set<Token>;
  private readonly addsSpace: boolean;
  private readonly known = new LRUCache<string, Token[]>({
    maxSize: REMEMBERED_CHARACTERS,
    sizeCalculation: (_tokens, text) => text.length + 100,
  });

  constructor(engine: Pick<Engine, "tokenize">, { vocabulary: data, chat }: Pick<ModelInfo, "vocabulary" | "chat">) {
    const base = new Vocabulary(data);
    const textOfToken = (token: Token): string => textOf(base.piece(token));
    const isTag = (text: string): boolean =>
      /^\S{3,}$/.test(text) && (chat.template + chat.toolTemplate).includes(text);
    const markers = [...data.markers, ...chat.added.filter((token) => isTag(textOfToken(token)))];
    this.vocabulary = new Vocabulary({ ...data, markers });
    this.plain = new Tokenizer(engine, this.vocabulary);
    this.trimsAfter = new Set(chat.trimsAfter);
    this.addsSpace = chat.addsSpace;

    this.markers = new Map(
      markers.map((token) => [textOfToken(token), token] as const).filter(([text]) => text.length > 1),
    );
    const longestFirst = [...this.markers.keys()].sort((a, b) => b.length - a.length);
    const alternatives = longestFirst.map(literally);
    this.markerPattern = new RegExp(`(${alternatives.join("|") || "(?!)"})`, "gu");
  }

  /** For text that goes into the template: breaks every marker in it, until `encode` has found the real ones. */
  protect(text: string): string {
    return text.replace(this.markerPattern, (marker) => Array.from(marker).join(BREAK));
  }

  markerNamed(text: string): Token | undefined {
    return this.markers.get(text);
  }

  async encode(rendered: string): Promise<Token[]> {
    const tokens = await this.encodeFragment(rendered);
    const { start } = this.vocabulary.roles;
    return start === undefined || tokens[0] === start ? tokens : [start, ...tokens];
  }

  async encodeFragment(rendered: string): Promise<Token[]> {
    const runs: Token[][] = [];
    let marker: Token | undefined;
    for (const [index, part] of rendered.split(this.markerPattern).entries()) {
      const text = marker !== undefined && this.trimsAfter.has(marker) ? part.trimStart() : part;
      marker = index % 2 === 1 ? this.markers.get(part) : undefined;
      runs.push(marker === undefined ? await this.encodeText(unprotected(text)) : [marker]);
    }
    return runs.flat();
  }

  async encodeText(text: string): Promise<Token[]> {
    const tokens = this.known.get(text) ?? (await this.plain.encode(text, { isWholeText: true }));
    this.known.set(text, tokens);
    return tokens;
  }

  /**
   * A model does not always spell its answer as the tokenizer would. When the answer comes back as history,
   * it gets the model's own tokens, or the cache would part from it in the middle.
   */
  remember(tokens: readonly Token[], promptLength: number): void {
    const isMarker = (token: Token): boolean => this.vocabulary.isMarker(token);
    const run: Token[] = [];
    for (const token of tokens.slice(tokens.slice(0, promptLength).findLastIndex(isMarker) + 1)) {
      if (isMarker(token)) this.rememberRun(run.splice(0));
      else run.push(token);
    }
    this.rememberRun(run);
  }

  private rememberRun(run: Token[]): void {
    // Many templates trim a message.
    const trimmed = run.slice(0, run.findLastIndex((token) => /[^ \t\r\n]/.test(this.vocabulary.piece(token))) + 1);
    for (const spelling of [trimmed, run]) {
      // Any later prompt may have this text, so its tokens must spell no more than that: not even half a character.
      while (endsInsideCharacter(this.vocabulary.spell(spelling))) spelling.pop();
      const text = textOf(this.vocabulary.spell(spelling));
      const key = this.addsSpace ? text.replace(/^ /, "") : text;
      if (key !== "") this.known.set(key, spelling);
    }
  }
}
