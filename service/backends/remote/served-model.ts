import { LRUCache } from "lru-cache";
import * as z from "zod";
import type { Clock } from "../../base/clock";
import type { Token } from "../../engine/engine";
import { Tokenizer } from "../../engine/tokenizer";
import { ASSUMED_CONTEXT_TOKENS } from "../../protocol/team";
import type { Usage } from "../../scheduling/generation";
import type { CompletionModel, CompletionWriter } from "../backend";
import { ignoresToolFormat } from "../chat/calls";
import { type Chunk, RemoteCompletionWriter } from "./completion-writer";
import type { Connection } from "./connection";
import { type Dialect, llamaServer, vllm } from "./dialects";
import { MarkerBreaks } from "./marker-breaks";
import { ServedVocabulary } from "./vocabulary";

const REMEMBERED_CHARACTERS = 4_000_000;
/** Fewer than code usually has, so that an estimate errs on the long side. */
const CHARACTERS_PER_TOKEN = 3;

const count = z.number().nullish();
const text = z.string().nullish();

const listSchema = z.object({
  data: z.array(
    z.object({
      id: z.string().regex(/^\P{Cc}{1,1000}$/u),
      aliases: z.array(z.string()).nullish(),
      owned_by: text,
      max_model_len: count,
      meta: z.object({ n_ctx: count }).nullish(),
    }),
  ),
});

const callsSchema = z.array(
  z.object({ index: count, id: text, function: z.object({ name: text, arguments: text }).nullish() }),
);

/** Of both servers, and of both completion and chat. */
const chunkSchema = z.object({
  model: text,
  choices: z.array(
    z.object({
      text,
      delta: z
        .object({ content: text, reasoning: text, reasoning_content: text, tool_calls: callsSchema.nullish() })
        .nullish(),
      logprobs: z
        .object({ content: z.array(z.object({ logprob: count })).nullish(), token_logprobs: z.array(count).nullish() })
        .nullish(),
      finish_reason: text,
    }),
  ),
  timings: z.object({ cache_n: z.number(), prompt_n: z.number(), predicted_n: z.number() }).nullish(),
  usage: z
    .object({
      prompt_tokens: z.number(),
      completion_tokens: count,
      prompt_tokens_details: z.object({ cached_tokens: count }).nullish(),
    })
    .nullish(),
});

/** One model on a team server. */
export class ServedModel implements CompletionModel {
  readonly tokenizer: Tokenizer;
  readonly breaks: MarkerBreaks;
  private takesTools?: boolean;
  private answersAs?: string;

  private constructor(
    private readonly connection: Connection,
    readonly name: string,
    readonly contextTokens: number,
    readonly dialect: Dialect,
    readonly vocabulary: ServedVocabulary,
    private readonly clock: Pick<Clock, "nowMs">,
  ) {
    const known = new LRUCache<string, Token[]>({
      maxSize: REMEMBERED_CHARACTERS,
      sizeCalculation: (_tokens, text) => text.length + 100,
    });
    const tokenize = async (text: string): Promise<Token[]> => {
      const tokens = known.get(text) ?? vocabulary.learn(await dialect.tokenize(text.toWellFormed()));
      known.set(text, tokens);
      return tokens;
    };
    this.breaks = new MarkerBreaks(dialect);
    this.tokenizer = new Tokenizer({ tokenize: (texts) => Promise.all(texts.map(tokenize)) }, vocabulary);
  }

  /** Sends no text of the user's. An empty `wanted` takes the first model. */
  static async find(
    connection: Connection,
    wanted: string,
    setting: string,
    clock: Pick<Clock, "nowMs">,
  ): Promise<ServedModel> {
    const { data: cards } = await connection.json("/v1/models", listSchema);
    const card = cards.find(({ id, aliases }) => ["", id, ...(aliases ?? [])].includes(wanted));
    if (!card) {
      const offered = cards.map(({ id }) => `"${id}"`).slice(0, 10);
      if (offered.length === 0) throw connection.failure("has no model", "Start it with one.");
      throw connection.failure(`has no model "${wanted}"`, `Set "${setting}" to ${offered.join(" or ")}.`);
    }
    const { id, owned_by: owner, max_model_len: vllmContext, meta } = card;
    if (owner !== "llamacpp" && owner !== "vllm")
      throw connection.failure("is neither llama-server nor vLLM", "Give the address of one of those.");
    const dialect = owner === "vllm" ? await vllm(connection, id) : llamaServer(connection, id);
    const contextTokens = vllmContext ?? meta?.n_ctx ?? ASSUMED_CONTEXT_TOKENS;
    return new ServedModel(connection, id, contextTokens, dialect, await ServedVocabulary.probe(dialect), clock);
  }

  get serverUrl(): string {
    return this.connection.url;
  }

  estimateTokens(text: string): Promise<number> {
    return Promise.resolve(text.length / CHARACTERS_PER_TOKEN);
  }

  createWriter(): CompletionWriter {
    return new RemoteCompletionWriter(this, this.clock);
  }

  /** Call when a request has got all that it wanted, which only its caller can tell. */
  noteAnswer(): void {
    this.connection.observer?.onAnswer();
  }

  async callsTools(): Promise<boolean> {
    return (this.takesTools ??= !ignoresToolFormat(this.name) && (await this.dialect.callsTools()));
  }

  async countTokens(text: string): Promise<number> {
    return (await this.tokenizer.encode(text)).length;
  }

  async *stream(path: string, body: object, signal: AbortSignal): AsyncGenerator<Chunk> {
    const options = { model: this.name, stream_options: { include_usage: true, continuous_usage_stats: true } };
    for await (const chunk of this.connection.events(path, chunkSchema, { ...options, ...body }, signal)) {
      // llama-server takes any name, so after a restart it would read the old model's tokens as the new one's.
      if (chunk.model && chunk.model !== (this.answersAs ??= chunk.model))
        throw this.connection.failure("has changed its model", "Ask again.");
      const { text, delta, logprobs, finish_reason: finish } = chunk.choices[0] ?? {};
      // vLLM's "abort" and "error" arrive as if the stream had ended well.
      if (finish === "abort" || finish === "error")
        throw this.connection.failure(`broke off its answer (${finish})`, "Ask again. If it repeats, see its log.");
      const logs = logprobs?.token_logprobs ?? logprobs?.content?.map(({ logprob }) => logprob) ?? [];
      yield {
        text: text ?? delta?.content ?? "",
        thinking: delta?.reasoning ?? delta?.reasoning_content ?? "",
        calls: (delta?.tool_calls ?? []).map(({ index, id, function: called }) => ({
          index: index ?? 0,
          id: id ?? "",
          name: called?.name ?? "",
          arguments: called?.arguments ?? "",
        })),
        probability: Math.exp(logs.reduce<number>((sum, log) => sum + (log ?? 0), 0)),
        ending: finish ? (["stop", "tool_calls"].includes(finish) ? "stop" : "length") : undefined,
        usage: usageOf(chunk),
      };
    }
  }
}

function usageOf({ timings, usage }: z.infer<typeof chunkSchema>): Usage | undefined {
  if (timings) {
    const { prompt_n: promptTokensComputed, cache_n: promptTokensReused, predicted_n: tokensGenerated } = timings;
    return { promptTokensComputed, promptTokensReused, tokensGenerated };
  }
  if (!usage) return undefined;
  const reused = usage.prompt_tokens_details?.cached_tokens ?? 0;
  const tokensGenerated = usage.completion_tokens ?? 0;
  return { promptTokensComputed: usage.prompt_tokens - reused, promptTokensReused: reused, tokensGenerated };
}
