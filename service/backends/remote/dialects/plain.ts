// A server of which nothing is known but that it speaks the OpenAI API: LM Studio, a gateway, a hosted service.
import * as z from "zod";
import type { Turn } from "../../../engine/templates";
import type { Tokenizer } from "../../../engine/tokenizer";
import type { Connection } from "../connection";
import { UnfitServer } from "../failures";
import { FILE_NAME } from "../marker-names";
import { ContextCheck } from "../text/context-check";
import { fewestTokensIn } from "../text/estimates";
import { breaksOfLikelyMarkers } from "../text/likely-markers";
import { CHAT_STYLE, findStyle, type PromptStyle, TextPrompts } from "../text/text-prompts";
import { unlessAborted } from "../unless-aborted";
import {
  type ChatRequest,
  type Chunk,
  type Dialect,
  PROBE_TOOLS,
  PROBE_TURNS,
  type Target,
  type TextRequest,
} from "./dialect";
import { OLDEST_OLLAMA } from "./ollama";
import { CHAT_PATH, chatBodyOf, commonExtrasOf, CONTINUING, streamChunks, TEXT_PATH } from "./openai";
import { continuesByCount, GUESSED_MARKERS, lacksProbabilities } from "./text-only";

/** One token in every vocabulary. */
const LETTER = "a";
/** That letter after a model's start tokens. The shortest chat templates make four of it. */
const RAW_TOKENS_MAX = 3;
/** A letter on each side of the cursor, the markers, and the names of a repository and a file. */
const INFILL_TOKENS_MAX = 20;
/** A server that counts less than this share of a prompt's words cannot have read it all. */
const UNCUT_SHARE = 0.9;

/** For the likeliest tokens, with markers shown. Each server ignores the others' names, unless it refuses them. */
const GREEDY = { repeat_penalty: 1, repetition_penalty: 1, skip_special_tokens: false };
const WITH_PROBABILITIES = { logprobs: 1 };

const replySchema = z.object({
  choices: z.array(z.unknown()),
  usage: z.object({ prompt_tokens: z.number().nullish() }).nullish(),
});

const lmStudioSchema = z.object({
  models: z.array(
    z.object({
      key: z.string(),
      loaded_instances: z.array(z.object({ id: z.string(), config: z.object({ context_length: z.int().min(1) }) })),
    }),
  ),
});

/** The fields beyond the least that a server has accepted. */
interface Accepted {
  fields: object;
  promptTokens: number;
}

export class PlainDialect implements Dialect {
  readonly hasServerTokens = false;
  readonly breaks = breaksOfLikelyMarkers();
  private prompts = new TextPrompts(CHAT_STYLE, this.breaks);
  private continues?: boolean;
  private contextCheck?: ContextCheck;

  private constructor(
    private readonly target: Target,
    private readonly accepted: Accepted,
    readonly contextTokens: number | undefined,
    /** The context is LM Studio's, whose user may load the model again with another. */
    private readonly contextMayChange: boolean,
  ) {}

  /** It has the model write a few single tokens. */
  static async open(target: Target, context: { listed?: number; assumed: number }): Promise<Dialect> {
    const { connection, model, role } = target;
    const accepted = await connection.whileLoading((patient) => {
      const loading = { ...target, connection: patient };
      return role === "chat"
        ? firstAccepted(loading, CHAT_PATH, { messages: PROBE_TURNS }, [commonExtrasOf(false, 1)])
        : firstAccepted(loading, TEXT_PATH, { prompt: LETTER }, [
            { ...GREEDY, ...WITH_PROBABILITIES },
            WITH_PROBABILITIES,
            GREEDY,
          ]);
    });
    const loaded = context.listed ? undefined : await loadedContextOf(connection, model);
    const dialect = new PlainDialect(target, accepted, context.listed ?? loaded, loaded !== undefined);
    if (dialect.contextTokens === undefined && accepted.promptTokens > 0)
      dialect.contextCheck = contextCheckOf(target, accepted, context.assumed);
    if (role !== "chat") dialect.prompts = new TextPrompts(await dialect.findStyle(), dialect.breaks);
    return dialect;
  }

  get tokenizer(): Tokenizer {
    return this.prompts.tokenizer;
  }

  complete({ tokens, maxTokens, wantsProbabilities }: TextRequest, signal: AbortSignal): AsyncIterable<Chunk> {
    const fields = {
      ...this.accepted.fields,
      ...(!wantsProbabilities && { logprobs: undefined }),
      max_tokens: maxTokens,
      temperature: 0,
      ...(this.tokenizer.vocabulary.roles.file !== undefined && { stop: [FILE_NAME] }),
    };
    return this.prompts.stream(tokens, (text) => this.stream(TEXT_PATH, { ...text, ...fields }, text.prompt, signal));
  }

  async *chat(request: ChatRequest, signal: AbortSignal): AsyncGenerator<Chunk> {
    const { connection, model } = this.target;
    const loaded = this.contextMayChange && (await unlessAborted(signal, () => loadedContextOf(connection, model)));
    if (loaded && loaded < (this.contextTokens ?? 0))
      throw connection.tooLong(`now has a context of only ${loaded} tokens`);

    const { messages, thinking, isContinued, settings } = request;
    const extras = { ...commonExtrasOf(thinking, settings["chat.topK"]), ...(isContinued && CONTINUING) };
    // A strict server refuses a message with a field that it does not know.
    const usual = this.takesExtras ? messages : messages.map(({ reasoning_content: _, ...turn }) => turn);
    const body = { ...chatBodyOf({ ...request, messages: usual }), ...(this.takesExtras && extras) };
    yield* this.stream(CHAT_PATH, body, messages.map(({ content }) => content).join("\n"), signal);
  }

  /** Some servers take tools and show the model nothing of them. */
  async callsTools(): Promise<boolean> {
    const body = { ...this.accepted.fields, messages: PROBE_TURNS, tools: PROBE_TOOLS, tool_choice: "auto" };
    const tokens = await countOf(this.target, CHAT_PATH, body);
    return tokens !== undefined && (tokens === 0 || tokens > this.accepted.promptTokens);
  }

  async continuesAnswers(): Promise<boolean> {
    const count = async (messages: Turn[]): Promise<number> => {
      const isContinued = this.takesExtras && messages.at(-1)?.role === "assistant";
      const body = { ...this.accepted.fields, messages, ...(isContinued && CONTINUING) };
      return (await countOf(this.target, CHAT_PATH, body)) ?? 0;
    };
    return (this.continues ??= await continuesByCount(count));
  }

  answerOpening(): Promise<string> {
    return Promise.resolve("");
  }

  async losses(): Promise<string[]> {
    const { role } = this.target;
    const forChat = [
      this.takesExtras
        ? '"chat.minP" and "chat.repeatPenalty" are left to the server, and "chat.thinkingTokens" only lengthens the limit.'
        : 'Thinking, "chat.topK", "chat.minP" and "chat.repeatPenalty" are left to the server.',
      ...(this.accepted.promptTokens === 0 ? ["It counts no tokens, so it could cut a prompt unnoticed."] : []),
    ];
    return [GUESSED_MARKERS, ...(role === "chat" ? forChat : await lacksProbabilities(this, role))];
  }

  private get takesExtras(): boolean {
    return Object.keys(this.accepted.fields).length > 0;
  }

  private async findStyle(): Promise<PromptStyle> {
    const { promptTokens: bare } = this.accepted;
    const count = async (body: object): Promise<number> => (await countOf(this.target, TEXT_PATH, body)) ?? 0;
    const areTokens = async (texts: readonly string[]): Promise<boolean> =>
      (await count({ prompt: LETTER + texts.join("") })) === bare + texts.length;
    const takesSuffix = async (): Promise<boolean> => {
      const short = await count({ prompt: LETTER, suffix: LETTER });
      if (short === 0 || short > INFILL_TOKENS_MAX) return false;
      return (await count({ prompt: LETTER, suffix: `${LETTER} b c d` })) > short;
    };
    const style = bare > 0 && (await findStyle({ ...(bare <= RAW_TOKENS_MAX && { areTokens }), takesSuffix }));
    if (style) return style;

    const { connection, model, role } = this.target;
    const fault =
      bare > 0
        ? `puts prompts for "${model}" in a chat template, so the model would talk about your code and not continue it`
        : `does not count a prompt's tokens, so there is no telling whether "${model}" gets the prompt as it is`;
    throw new UnfitServer({
      problem: `The team server ${connection.url} ${fault}.`,
      remedy: `Set "server.${role}Url" to the model's own server, and not to a gateway, or leave it empty. Ollama must be ${OLDEST_OLLAMA} or later.`,
    });
  }

  /** No request here can forbid cutting the prompt, so the server's own count is held against `text`. */
  private async *stream(path: string, body: object, text: string, signal: AbortSignal): AsyncGenerator<Chunk> {
    // As JSON, a request has about as many tokens as its prompt will, with the template and the tools.
    const cut = await this.contextCheck?.cutOf((await this.tokenizer.encode(JSON.stringify(body))).length, signal);
    if (cut) throw this.cutTo(cut, `cuts a prompt of this length to ${cut} tokens, so it was not sent`);

    const fewest = Math.floor(UNCUT_SHARE * fewestTokensIn(text));
    for await (const chunk of streamChunks(this.target, path, body, signal)) {
      const read = chunk.usage ? chunk.usage.promptTokensComputed + chunk.usage.promptTokensReused : 0;
      if (read > 0 && (read < fewest || (await this.contextCheck?.wasCut(read, signal))))
        throw this.cutTo(read, `read only ${read} tokens of a longer prompt, so its answer cannot be trusted`);
      // LM Studio may then end the stream as if the model had nothing to say.
      if (read > (this.contextTokens ?? Infinity)) {
        const what = `got a prompt of ${read} tokens, and has room for ${this.contextTokens}`;
        throw this.cutTo(read, `${what}, so its answer cannot be trusted`);
      }
      yield chunk;
    }
  }

  private cutTo(tokens: number, what: string): Error {
    const isAssumedLonger = tokens < (this.contextCheck?.contextTokens ?? 0);
    const otherwise = isAssumedLonger ? 'set "server.contextTokens" to the one that it has' : "ask with less text";
    return this.target.connection.failure(what, `Give the model a longer context there, or ${otherwise}.`);
  }
}

/** Tries each choice of fields, and at last none. If that fails too, the user hears why. */
async function firstAccepted(target: Target, path: string, body: object, choices: object[]): Promise<Accepted> {
  for (const fields of choices) {
    const promptTokens = await countOf(target, path, { ...body, ...fields });
    if (promptTokens !== undefined) return { fields, promptTokens };
  }
  const { usage } = await target.connection.json(path, replySchema, { model: target.model, ...body, max_tokens: 1 });
  return { fields: {}, promptTokens: usage?.prompt_tokens ?? 0 };
}

/** The tokens of a prompt: 0 if the server does not say, and undefined if it refuses the request. */
async function countOf(
  { connection, model }: Target,
  path: string,
  body: object,
  signal?: AbortSignal,
): Promise<number | undefined> {
  const reply = await connection.probe(path, replySchema, { model, ...body, max_tokens: 1 }, signal);
  return reply && (reply.usage?.prompt_tokens ?? 0);
}

function contextCheckOf(target: Target, accepted: Accepted, contextTokens: number): ContextCheck {
  const count = (prompt: string, signal: AbortSignal): Promise<number | undefined> => {
    const [path, asked] =
      target.role === "chat" ? [CHAT_PATH, { messages: [{ role: "user", content: prompt }] }] : [TEXT_PATH, { prompt }];
    return countOf(target, path, { ...accepted.fields, ...asked }, signal);
  };
  return new ContextCheck({ contextTokens, templateTokens: accepted.promptTokens, countOf: count });
}

/** LM Studio tells the context only of a model that it has loaded, and only in its own API. */
async function loadedContextOf(connection: Connection, model: string): Promise<number | undefined> {
  const models = (await connection.probe("/api/v1/models", lmStudioSchema))?.models ?? [];
  const contexts = models.flatMap(({ key, loaded_instances: instances }) =>
    instances.flatMap(({ id, config }) => (id === model || key === model ? config.context_length : [])),
  );
  return contexts.length > 0 ? Math.min(...contexts) : undefined;
}
