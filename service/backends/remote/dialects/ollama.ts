// Ollama's own API. Its OpenAI-shaped one puts every prompt in the chat template, and cuts a long one without saying so.
import * as z from "zod";
import type { Clock } from "../../../base/clock";
import type { Turn } from "../../../engine/templates";
import type { Tokenizer } from "../../../engine/tokenizer";
import type { Connection } from "../connection";
import { looksLikeTag, MarkerBreaks } from "../marker-breaks";
import { breaksOfLikelyMarkers } from "../text/likely-markers";
import { CHAT_STYLE, findStyle, type PromptStyle, TextPrompts } from "../text/text-prompts";
import { unlessAborted } from "../unless-aborted";
import {
  type ChatRequest,
  type Chunk,
  type Dialect,
  PROBE,
  probabilityOf,
  type Target,
  type TextRequest,
} from "./dialect";
import { continuesByCount, GUESSED_MARKERS, lacksProbabilities } from "./text-only";

/** Older ones ignore `truncate`. */
export const OLDEST_OLLAMA = "0.12.6";
/** What a build from source calls itself. */
const UNRELEASED = "0.0.0";
/** A prompt that is too long is then refused, and an answer that fills the context ends there. */
const UNCUT = { truncate: false, shift: false };
/** After this long without a word from the model, Ollama may have unloaded it. */
const SURELY_LOADED_MS = 10_000;
const NANOSECONDS = 1e9;
/** As GGUF numbers the kinds of token. */
const [CONTROL, USER_DEFINED] = [3, 4];
/** Where Ollama puts a picture. It refuses a prompt that names one which is not there. */
const IMAGE_TAG = "[img-";

const count = z.number().nullish();
const text = z.string().nullish();

const shownSchema = z.object({
  capabilities: z.array(z.string()),
  model_info: z
    .object({
      "tokenizer.ggml.tokens": z.array(z.string()).nullish(),
      "tokenizer.ggml.token_type": z.array(z.number()).nullish(),
    })
    .nullish(),
});
type Shown = z.infer<typeof shownSchema>;

const listedSchema = z.object({ models: z.array(z.object({ name: z.string(), remote_host: text })) });
const loadedSchema = z.object({ models: z.array(z.object({ name: z.string(), context_length: count })) });

/** Of both completion and chat. */
const lineSchema = z.object({
  response: text,
  message: z
    .object({
      content: text,
      thinking: text,
      tool_calls: z
        .array(z.object({ id: text, function: z.object({ name: z.string(), arguments: z.unknown() }) }))
        .nullish(),
    })
    .nullish(),
  logprobs: z.array(z.object({ logprob: count })).nullish(),
  done: z.boolean(),
  done_reason: text,
  prompt_eval_count: count,
  eval_count: count,
  eval_duration: count,
});

export interface Ollama {
  version: string;
  /** The models that it would ask another host for, such as those of its cloud. */
  remoteModels: string[];
}

/** Undefined unless the server answers as Ollama does. */
export async function findOllama(connection: Connection): Promise<Ollama | undefined> {
  const told = await connection.probe("/api/version", z.object({ version: z.string().regex(/^\d+\.\d+\.\d+/) }));
  if (!told) return undefined;
  const listed = (await connection.probe("/api/tags", listedSchema))?.models ?? [];
  return { version: told.version, remoteModels: listed.flatMap(({ name, remote_host: host }) => (host ? name : [])) };
}

/** False for an embedding model. */
export async function mayWriteText(connection: Connection, model: string): Promise<boolean> {
  return (await connection.probe("/api/show", shownSchema, { model }))?.capabilities.includes("completion") ?? true;
}

export class OllamaDialect implements Dialect {
  readonly hasServerTokens = false;
  readonly breaks: MarkerBreaks;
  contextTokens: number | undefined;
  private prompts: TextPrompts;
  private readonly capabilities: readonly string[];
  private readonly listsTokens: boolean;
  private heardAtMs = -Infinity;
  private loading?: Promise<unknown>;
  private continues?: boolean;

  private constructor(
    private readonly target: Target,
    shown: Shown,
    private readonly clock: Pick<Clock, "nowMs">,
  ) {
    this.capabilities = shown.capabilities;
    const control = tokensOfKind(shown, CONTROL);
    const tags = new Set([...control, ...tokensOfKind(shown, USER_DEFINED)]);
    const odd = control.filter((name) => name.length > 1 && !looksLikeTag(name));
    this.listsTokens = tags.size > 0;
    this.breaks = this.listsTokens
      ? new MarkerBreaks((found) => found.filter((tag) => tags.has(tag)), [...odd, IMAGE_TAG])
      : breaksOfLikelyMarkers();
    this.prompts = new TextPrompts(CHAT_STYLE, this.breaks);
  }

  /** Undefined if this version or this model must be treated as any other server's. It has the server load the model. */
  static async open(
    target: Target,
    { version, remoteModels }: Ollama,
    clock: Pick<Clock, "nowMs">,
  ): Promise<Dialect | undefined> {
    const { connection, model, role } = target;
    const isOld = version.localeCompare(OLDEST_OLLAMA, "en", { numeric: true }) < 0 && version !== UNRELEASED;
    if (isOld || remoteModels.includes(model)) return undefined;
    const shown = await connection.probe("/api/show", shownSchema, { model, verbose: true });
    if (!shown) return undefined;

    const dialect = new OllamaDialect(target, shown, clock);
    // Only a loaded model has a context. Ollama chooses it by the memory at hand, and often far below the model's own.
    await dialect.load();
    const loaded = (await connection.probe("/api/ps", loadedSchema))?.models.find(({ name }) => name === model);
    dialect.contextTokens = loaded?.context_length || undefined;
    if (role !== "chat") {
      const endings = dialect.listsTokens ? tokensOfKind(shown, CONTROL).filter(looksLikeTag) : undefined;
      dialect.prompts = new TextPrompts(await dialect.findStyle(shown), dialect.breaks, endings);
    }
    return dialect;
  }

  get tokenizer(): Tokenizer {
    return this.prompts.tokenizer;
  }

  complete({ tokens, maxTokens, wantsProbabilities }: TextRequest, signal: AbortSignal): AsyncIterable<Chunk> {
    // Each of these would otherwise come from the model's own file, which has chat in mind.
    const greedy = { temperature: 0, repeat_penalty: 1, presence_penalty: 0, frequency_penalty: 0, stop: [] };
    const fields = { think: false, logprobs: wantsProbabilities, options: { ...greedy, num_predict: maxTokens } };
    return this.prompts.stream(tokens, (text) =>
      this.stream("/api/generate", { ...text, raw: text.suffix === undefined, ...fields }, signal),
    );
  }

  chat({ messages, tools, thinking, maxTokens, settings }: ChatRequest, signal: AbortSignal): AsyncIterable<Chunk> {
    const body = {
      messages: messages.map(messageOf),
      ...(tools.length > 0 && { tools }),
      // It refuses to have a model think that it knows no tags for.
      think: thinking && this.capabilities.includes("thinking"),
      options: {
        num_predict: maxTokens,
        temperature: settings["chat.temperature"],
        top_k: settings["chat.topK"],
        top_p: settings["chat.topP"],
        min_p: settings["chat.minP"],
        repeat_penalty: settings["chat.repeatPenalty"],
      },
    };
    return this.stream("/api/chat", body, signal);
  }

  callsTools(): Promise<boolean> {
    return Promise.resolve(this.capabilities.includes("tools"));
  }

  async continuesAnswers(): Promise<boolean> {
    const countOf = (messages: Turn[]): Promise<number> => this.count("/api/chat", { messages });
    return (this.continues ??= await continuesByCount(countOf));
  }

  answerOpening(): Promise<string> {
    return Promise.resolve("");
  }

  async losses(): Promise<string[]> {
    const forChat = async (): Promise<string[]> => [
      '"chat.thinkingTokens" only lengthens the answer\'s limit.',
      ...((await this.callsTools()) ? ["A tool call cannot be required."] : []),
    ];
    return [
      ...(this.listsTokens ? [] : [GUESSED_MARKERS]),
      ...(this.target.role === "chat" ? await forChat() : await lacksProbabilities(this, this.target.role)),
    ];
  }

  private async findStyle({ model_info: info }: Shown): Promise<PromptStyle> {
    const listed = info?.["tokenizer.ggml.tokens"] ?? [];
    const countOf = (prompt: string): Promise<number> => this.count("/api/generate", { prompt, raw: true });
    const bare = listed.length > 0 ? 0 : await countOf(PROBE);
    const areTokens = async (texts: readonly string[]): Promise<boolean> =>
      listed.length > 0
        ? texts.every((each) => listed.includes(each))
        : (await countOf(PROBE + texts.join(""))) === bare + texts.length;
    const takesSuffix = (): Promise<boolean> => Promise.resolve(this.capabilities.includes("insert"));
    return (await findStyle({ areTokens, takesSuffix })) ?? CHAT_STYLE;
  }

  /** The tokens of a prompt. */
  private async count(path: string, body: object): Promise<number> {
    const { connection, model } = this.target;
    const whole = { model, ...UNCUT, ...body, stream: false, think: false, options: { num_predict: 1 } };
    return (await connection.json(path, lineSchema, whole)).prompt_eval_count ?? 0;
  }

  /** Ollama gives up loading when the request that needed the model is cancelled, as each key's is by the next. */
  private async load(): Promise<void> {
    if (this.clock.nowMs() - this.heardAtMs < SURELY_LOADED_MS) return;
    const { connection, model } = this.target;
    await (this.loading ??= connection
      .whileLoading((patient) => patient.json("/api/generate", lineSchema, { model, ...UNCUT, stream: false }))
      .finally(() => (this.loading = undefined)));
    this.heardAtMs = this.clock.nowMs();
  }

  private async *stream(path: string, body: object, signal: AbortSignal): AsyncGenerator<Chunk> {
    const { connection, model } = this.target;
    await unlessAborted(signal, () => this.load());
    let calls = 0;
    for await (const line of connection.lines(path, lineSchema, { model, ...UNCUT, ...body }, signal)) {
      this.heardAtMs = this.clock.nowMs();
      const { response, message, logprobs, done, done_reason: reason } = line;
      const usage = {
        promptTokensComputed: line.prompt_eval_count ?? 0,
        promptTokensReused: 0,
        tokensGenerated: line.eval_count ?? 0,
      };
      yield {
        text: response ?? message?.content ?? "",
        thinking: message?.thinking ?? "",
        calls: (message?.tool_calls ?? []).map(({ id, function: { name, arguments: input } }) => ({
          ...{ index: calls++, id: id ?? "", name },
          arguments: JSON.stringify(input ?? {}),
        })),
        probability: probabilityOf(logprobs?.map(({ logprob }) => logprob) ?? []),
        writingSeconds: line.eval_duration ? line.eval_duration / NANOSECONDS : undefined,
        ...(done && { ending: reason === "stop" ? "stop" : "length", usage }),
      };
      if (done) return;
    }
    // Ollama ends a stream with no last line when the model keeps repeating one token.
    if (!signal.aborted) yield { text: "", thinking: "", calls: [], ending: "length" };
  }
}

function tokensOfKind({ model_info: info }: Shown, kind: number): string[] {
  return info?.["tokenizer.ggml.tokens"]?.filter((_, id) => info["tokenizer.ggml.token_type"]?.[id] === kind) ?? [];
}

function messageOf({ reasoning_content: thinking, tool_calls: calls, name, ...rest }: Turn): object {
  return {
    ...rest,
    thinking,
    tool_name: name,
    tool_calls: calls?.map(({ id, function: called }) => ({
      id,
      function: { name: called.name, arguments: JSON.parse(called.arguments) as unknown },
    })),
  };
}
