import { LRUCache } from "lru-cache";
import type { Token } from "../../../engine/engine";
import { Tokenizer } from "../../../engine/tokenizer";
import { textOf } from "../../../engine/vocabulary";
import { MarkerBreaks } from "../marker-breaks";
import { MARKER_SHAPE } from "../marker-names";
import { ServedVocabulary } from "../vocabulary";
import type { ChatRequest, Chunk, Dialect, Target, TextRequest } from "./dialect";
import type { Extensions } from "./extensions";
import { CHAT_PATH, chatBodyOf, commonExtrasOf, CONTINUING, streamChunks, TEXT_PATH } from "./openai";

const REMEMBERED_CHARACTERS = 4_000_000;
const REMEMBERED_TAGS = 10_000;

/** A server that lends its tokenizer, and so can be sent exactly the tokens that a local model would get. */
export class TokenizingDialect implements Dialect {
  readonly hasServerTokens = true;
  readonly tokenizer: Tokenizer;
  readonly breaks = new MarkerBreaks((tags) => this.markersAmong(tags));
  private readonly isMarker = new LRUCache<string, boolean>({ max: REMEMBERED_TAGS });
  private answersAs?: string;

  private constructor(
    private readonly target: Target,
    private readonly extensions: Extensions,
    private readonly vocabulary: ServedVocabulary,
    readonly contextTokens: number | undefined,
  ) {
    const known = new LRUCache<string, Token[]>({
      maxSize: REMEMBERED_CHARACTERS,
      sizeCalculation: (_tokens, text) => text.length + 100,
    });
    const tokenize = async (text: string): Promise<Token[]> => {
      const tokens = known.get(text) ?? vocabulary.learn(await extensions.tokenize(text.toWellFormed()));
      known.set(text, tokens);
      return tokens;
    };
    this.tokenizer = new Tokenizer({ tokenize: (texts) => Promise.all(texts.map(tokenize)) }, vocabulary);
  }

  static async open(target: Target, extensions: Extensions, listedContextTokens?: number): Promise<Dialect> {
    const vocabulary = await ServedVocabulary.probe(extensions);
    return new TokenizingDialect(
      target,
      extensions,
      vocabulary,
      listedContextTokens ?? (await extensions.contextTokens()),
    );
  }

  complete({ tokens, start, maxTokens, wantsProbabilities }: TextRequest, signal: AbortSignal): AsyncIterable<Chunk> {
    const body = {
      prompt: tokens,
      max_tokens: maxTokens,
      temperature: 0,
      ...this.extensions.greedy(this.vocabulary.markersByName),
      ...(start && this.extensions.beginningWith(start)),
      ...(wantsProbabilities && { logprobs: 1 }),
    };
    return this.stream(TEXT_PATH, body, signal);
  }

  chat(request: ChatRequest, signal: AbortSignal): AsyncIterable<Chunk> {
    const { settings, thinking, thinkingTokens, isContinued } = request;
    const body = {
      ...chatBodyOf(request),
      ...commonExtrasOf(thinking, settings["chat.topK"]),
      ...(isContinued && CONTINUING),
      ...this.extensions.chatting(settings, thinkingTokens),
    };
    return this.stream(CHAT_PATH, body, signal);
  }

  callsTools(): Promise<boolean> {
    return this.extensions.callsTools();
  }

  continuesAnswers(): Promise<boolean> {
    return Promise.resolve(true);
  }

  answerOpening(thinking: boolean): Promise<string> {
    return this.extensions.answerOpening(thinking);
  }

  losses(): Promise<string[]> {
    return Promise.resolve(this.target.role === "chat" ? this.extensions.chatLosses : []);
  }

  private async *stream(path: string, body: object, signal: AbortSignal): AsyncGenerator<Chunk> {
    const counting = { stream_options: { include_usage: true, continuous_usage_stats: true } };
    for await (const chunk of streamChunks(this.target, path, { ...counting, ...body }, signal)) {
      // llama-server takes any name, so after a restart it would read the old model's tokens as the new one's.
      if (chunk.model && chunk.model !== (this.answersAs ??= chunk.model))
        throw this.target.connection.failure("has changed its model", "Ask again.");
      yield chunk;
    }
  }

  private async markersAmong(tags: string[]): Promise<string[]> {
    const markers = tags.filter((tag) => MARKER_SHAPE.test(tag) || this.isMarker.get(tag));
    const unknown = tags.filter((tag) => !MARKER_SHAPE.test(tag) && !this.isMarker.has(tag));
    if (unknown.length === 0) return markers;
    const tokens = await this.extensions.tokenize(unknown.join("\n").toWellFormed(), true);
    const whole = new Set(tokens.map(({ piece }) => textOf(piece)));
    for (const tag of unknown) this.isMarker.set(tag, whole.has(tag));
    return [...markers, ...unknown.filter((tag) => whole.has(tag))];
  }
}
