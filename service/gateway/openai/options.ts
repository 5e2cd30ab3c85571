// The fields that both of OpenAI's routes take, and llama-server's additions to them.
import * as z from "zod";
import { optional } from "../../protocol/optional";
import { samplingSchema, stopsSchema } from "../../protocol/serving-schemas";
import { CHOICES_MAX } from "../limits";
import type { GenerateRequest } from "../service-link";

const { shape: sampling } = samplingSchema;
/** llama-server's clients write "no limit" as -1. */
const tokenLimit = optional(z.int().refine((count) => count > 0 || count === -1, "It must be 1 or more"));

/** To ignore these would be to answer another question than the one asked. */
export function unsupported(isHarmless: (value: unknown) => boolean): z.ZodOptional {
  return z
    .unknown()
    .refine((value) => value === null || isHarmless(value), "Pilotlight does not support it, so leave it out")
    .optional();
}

export const optionsSchema = z.object({
  model: optional(z.string()),
  stream: optional(z.boolean()),
  stream_options: optional(z.object({ include_usage: optional(z.boolean()) })),
  n: optional(z.int().min(1).max(CHOICES_MAX)),
  max_tokens: tokenLimit,
  max_completion_tokens: tokenLimit,
  n_predict: tokenLimit,
  stop: optional(z.preprocess((stop) => (typeof stop === "string" ? [stop] : stop), stopsSchema)),
  seed: optional(z.number()),
  temperature: sampling.temperature,
  top_p: sampling.topP,
  /** Some write "all tokens" as -1. */
  top_k: optional(z.int32().transform((count) => Math.max(0, count))),
  min_p: sampling.minP,
  repeat_penalty: sampling.repeatPenalty,
  frequency_penalty: sampling.frequencyPenalty,
  presence_penalty: sampling.presencePenalty,
  grammar: optional(z.string()),
  logprobs: unsupported((value) => !value),
  logit_bias: unsupported((value) => value instanceof Object && Object.keys(value).length === 0),
});
export type Options = z.output<typeof optionsSchema>;

/** One for each of the `n` answers to a prompt. */
export function requestsFor(prompt: GenerateRequest["prompt"], model: string, options: Options): GenerateRequest[] {
  const { n = 1, seed = -1, grammar = "" } = options;
  const maxTokens = options.max_completion_tokens ?? options.max_tokens ?? options.n_predict ?? -1;
  return Array.from({ length: n }, (_, index) => ({
    model,
    prompt,
    maxTokens: maxTokens === -1 ? undefined : maxTokens,
    stops: options.stop,
    seed: seed === -1 ? undefined : seed + index,
    grammar: grammar === "" ? undefined : grammar,
    sampling: {
      temperature: options.temperature,
      topP: options.top_p,
      topK: options.top_k,
      minP: options.min_p,
      repeatPenalty: options.repeat_penalty,
      frequencyPenalty: options.frequency_penalty,
      presencePenalty: options.presence_penalty,
    },
  }));
}
