// Runs a request's choices side by side, and answers in OpenAI's envelope, whole or as a stream.
import { randomUUID } from "node:crypto";
import { VERSION } from "../../base/version";
import type { Delta } from "../../protocol/chat";
import type { Effort, Generated } from "../../protocol/serving";
import { type RouteContext, timingsOf } from "../route";
import type { GenerateRequest } from "../service-link";
import type { Options } from "./options";

/** What differs between the two routes. Each event is given as the fields of a choice. */
export interface ChoiceFormat {
  idPrefix: string;
  object: string;
  chunkObject: string;
  whole(generated: Generated): object;
  /** A stream's events: before any text, for some text, after all text, and with the reason for the end. */
  opening: object[];
  delta(delta: Delta): object;
  closing(generated: Generated): object[];
  empty: object;
}

export interface Choices {
  model: string;
  requests: GenerateRequest[];
  options: Options;
  format: ChoiceFormat;
  /** Throws if an answer must not be passed on. */
  check?: (generated: Generated) => void;
}

export async function answerChoices(choices: Choices, context: RouteContext): Promise<object | string> {
  const { model, requests, options, format, check } = choices;
  const { exchange, link, places } = context;
  const envelope = {
    id: `${format.idPrefix}-${randomUUID().replaceAll("-", "")}`,
    object: options.stream ? format.chunkObject : format.object,
    created: Math.floor(Date.now() / 1000),
    model,
    system_fingerprint: `pilotlight-${VERSION}`,
  };

  const stream = async (request: GenerateRequest, index: number): Promise<Generated> => {
    const opening = [...format.opening];
    const send = (fields: object, reason: string | null = null): void => {
      for (const first of opening.splice(0)) send(first);
      exchange.send({ ...envelope, choices: [choiceOf(index, fields, reason)] });
    };
    const generated = await link.generate(request, exchange.signal, (progress) =>
      progress.text || progress.thinking ? send(format.delta(progress)) : exchange.keepAlive(),
    );
    check?.(generated);
    for (const fields of format.closing(generated)) send(fields);
    send(format.empty, finishReasonOf(generated));
    return generated;
  };
  const collect = async (request: GenerateRequest): Promise<Generated> => {
    const generated = await link.generate(request, exchange.signal, () => undefined);
    check?.(generated);
    return generated;
  };

  using _places = places.take(requests.length);
  const all = await Promise.all(requests.map(options.stream ? stream : collect));
  const effort = totalOf(all, options.n ?? 1);
  const totals = { usage: usageOf(effort), timings: timingsOf(effort) };
  if (!options.stream) {
    const whole = all.map((each, index) => choiceOf(index, format.whole(each), finishReasonOf(each)));
    return { ...envelope, choices: whole, ...totals };
  }
  if (options.stream_options?.include_usage) exchange.send({ ...envelope, choices: [], ...totals });
  return "data: [DONE]\n\n";
}

function choiceOf(index: number, fields: object, reason: string | null): object {
  return { index, ...fields, logprobs: null, finish_reason: reason };
}

function finishReasonOf({ ending, toolCalls }: Generated): string {
  if (ending === "limit") return "length";
  return toolCalls ? "tool_calls" : "stop";
}

/** A prompt counts once, however many answers it has. */
function totalOf(all: Generated[], answersPerPrompt: number): Effort {
  const efforts = all.map(({ effort }) => effort);
  const prompts = efforts.filter((_, index) => index % answersPerPrompt === 0);
  const sum = (some: Effort[], key: keyof Effort): number => some.reduce((total, effort) => total + effort[key], 0);
  return {
    promptTokens: sum(prompts, "promptTokens"),
    cachedTokens: sum(prompts, "cachedTokens"),
    tokensGenerated: sum(efforts, "tokensGenerated"),
    promptMs: Math.max(...efforts.map(({ promptMs }) => promptMs)),
    writingMs: Math.max(...efforts.map(({ writingMs }) => writingMs)),
  };
}

function usageOf({ promptTokens, cachedTokens, tokensGenerated }: Effort): object {
  return {
    prompt_tokens: promptTokens,
    completion_tokens: tokensGenerated,
    total_tokens: promptTokens + tokensGenerated,
    prompt_tokens_details: { cached_tokens: cachedTokens },
  };
}
