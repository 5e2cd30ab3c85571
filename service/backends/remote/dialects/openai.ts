// The requests and streams of the OpenAI API.
import * as z from "zod";
import type { Usage } from "../../../scheduling/generation";
import { type ChatRequest, type Chunk, probabilityOf, type Target } from "./dialect";

export const CHAT_PATH = "/v1/chat/completions";
export const TEXT_PATH = "/v1/completions";
/** The fields with which llama-server and vLLM go on from the last message. */
export const CONTINUING = { continue_final_message: true, add_generation_prompt: false };

/** Servers have many names for an answer that has come to its own end, and few for one that was cut off. */
const CUT_OFF = ["length", "content_filter"];

const count = z.number().nullish();
const text = z.string().nullish();

const callsSchema = z.array(
  z.object({ index: count, id: text, function: z.object({ name: text, arguments: text }).nullish() }),
);

/** Of both completion and chat. */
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
  timings: z.object({ cache_n: z.number(), prompt_n: z.number(), predicted_n: z.number() }).nullish().catch(undefined),
  usage: z
    .object({
      prompt_tokens: z.number(),
      completion_tokens: count,
      prompt_tokens_details: z.object({ cached_tokens: count }).nullish(),
    })
    .nullish(),
});

/** Only the fields that every server knows. */
export function chatBodyOf({ messages, tools, toolChoice, maxTokens, settings }: ChatRequest): object {
  return {
    messages,
    ...(tools.length > 0 && { tools, tool_choice: toolChoice }),
    max_tokens: maxTokens,
    temperature: settings["chat.temperature"],
    top_p: settings["chat.topP"],
  };
}

/** The fields that most servers of open models add. */
export function commonExtrasOf(thinking: boolean, topK: number): object {
  return { chat_template_kwargs: { enable_thinking: thinking }, top_k: topK };
}

export async function* streamChunks(
  { connection, model }: Target,
  path: string,
  body: object,
  signal: AbortSignal,
): AsyncGenerator<Chunk & { model?: string }> {
  const whole = { model, stream_options: { include_usage: true }, ...body };
  for await (const chunk of connection.events(path, chunkSchema, whole, signal)) {
    const { text, delta, logprobs, finish_reason: finish } = chunk.choices[0] ?? {};
    // vLLM's "abort" and "error" arrive as if the stream had ended well.
    if (finish === "abort" || finish === "error")
      throw connection.failure(`broke off its answer (${finish})`, "Ask again. If it repeats, see its log.");
    yield {
      model: chunk.model ?? undefined,
      text: text ?? delta?.content ?? "",
      thinking: delta?.reasoning ?? delta?.reasoning_content ?? "",
      calls: (delta?.tool_calls ?? []).map(({ index, id, function: called }, position) => ({
        index: index ?? position,
        id: id ?? "",
        name: called?.name ?? "",
        arguments: called?.arguments ?? "",
      })),
      probability: probabilityOf(logprobs?.token_logprobs ?? logprobs?.content?.map(({ logprob }) => logprob) ?? []),
      ending: finish ? (CUT_OFF.includes(finish) ? "length" : "stop") : undefined,
      usage: usageOf(chunk),
    };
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
