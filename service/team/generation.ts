// One suggestion's raw text from a server, healed and cut where the local model's would be.
import type { Prompt } from "../completion/layouts/prompt";
import type { CompletionRequest } from "../completion/request";
import { cutBefore, isComplete, isStranded, stopsInDoubt, type Written } from "../completion/suggestion";
import { textOf } from "../engine/vocabulary";
import type { Token } from "../engine/engine";
import type { Clock } from "../base/clock";
import type { Usage } from "../scheduling/generation";
import type { ServedModel } from "./served-model";

export interface Order {
  model: ServedModel;
  request: CompletionRequest;
  maxTokens: number;
  clock: Pick<Clock, "nowMs">;
  signal: AbortSignal;
}

export interface Generated extends Written {
  /** The prompt with its word. */
  tokens: Token[];
  usage: Usage;
  firstTokenAtMs?: number;
}

export async function generate({ tokens, word }: Prompt, order: Order): Promise<Generated> {
  const { model, request, clock, signal } = order;
  const { dialect, vocabulary } = model;
  const whole = [...tokens, ...word];
  const unhealed = (): Promise<Generated> => generate({ tokens: whole, word: [], branchPoints: [] }, order);
  const spelling = textOf(vocabulary.spell(word));
  // A server can be held only to whole characters.
  if (word.length > 0 && (!request.settings["completion.healWords"] || spelling.includes("\uFFFD"))) return unhealed();

  const minConfidence = request.isManual ? 0 : request.settings["completion.minConfidence"];
  const body = {
    ...{ prompt: tokens, max_tokens: word.length + order.maxTokens, temperature: 0 },
    ...dialect.greedy(vocabulary.markersByName),
    ...(spelling && dialect.beginningWith(spelling)),
    ...(minConfidence > 0 && { logprobs: 1 }),
  };
  const usage = { promptTokensComputed: tokens.length, promptTokensReused: 0, tokensGenerated: 0 };
  const result: Generated = { tokens: whole, usage, output: "" };
  let written = "";
  let probability = 1;
  for await (const more of model.write("/v1/completions", body, signal)) {
    result.usage = more.usage ?? result.usage;
    // Both servers give a token's odds among all tokens, which say little of one that had to spell the word.
    if (written.length >= spelling.length) probability *= more.probability;
    written += more.text;
    // vLLM lifts the constraint while it takes a reasoning model to be thinking.
    if (!written.startsWith(spelling.slice(0, written.length))) return unhealed();
    if (written.length > spelling.length) result.firstTokenAtMs ??= clock.nowMs();
    const sure = cutBefore(more.text, result.output);
    if (
      stopsInDoubt({ probability, minConfidence, isStranded: () => isStranded(sure, request, vocabulary.markerTexts) })
    )
      return { ...result, output: sure, ending: "doubt" };

    result.output = written.slice(spelling.length);
    if (more.ending === "stop" || isComplete(result.output, request, vocabulary.markerTexts))
      return { ...result, ending: "natural" };
  }
  return { ...result, ending: "limit" };
}
