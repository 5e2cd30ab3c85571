import * as z from "zod";
import { optional } from "../../protocol/optional";
import type { ServedPrompt } from "../../protocol/serving";
import { parseBody } from "../body";
import { invalid } from "../errors";
import { CHOICES_MAX } from "../limits";
import type { Route } from "../route";
import { answerChoices, type ChoiceFormat } from "./choices";
import { optionsSchema, requestsFor, unsupported } from "./options";

const onePrompt = z.union([z.string(), z.array(z.int().min(0)).min(1)]);

const bodySchema = optionsSchema.extend({
  prompt: z.union([onePrompt.transform((prompt) => [prompt]), z.array(onePrompt).min(1)], {
    error: "It must be a text, a list of tokens, or a list of those",
  }),
  suffix: optional(z.string()),
  echo: unsupported((value) => value === false),
  best_of: unsupported((value) => value === 1),
});

const FORMAT: ChoiceFormat = {
  idPrefix: "cmpl",
  object: "text_completion",
  chunkObject: "text_completion",
  whole: ({ text }) => ({ text }),
  opening: [],
  delta: ({ text }) => ({ text }),
  closing: () => [],
  empty: { text: "" },
};

export const completions: Route = (given, context) => {
  const body = parseBody(bodySchema, given);
  const { prompt: prompts, suffix = "", n = 1 } = body;
  if (prompts.length * n > CHOICES_MAX) throw invalid("prompt", `One request gets at most ${CHOICES_MAX} answers.`);
  const { id, path } = context.models.find(body.model, "completion");
  const requests = prompts.flatMap((prompt) => requestsFor(promptOf(prompt, suffix), path, body));
  return answerChoices({ model: id, requests, options: body, format: FORMAT }, context);
};

function promptOf(prompt: string | number[], suffix: string): ServedPrompt {
  if (typeof prompt === "string")
    return suffix === "" ? { kind: "text", text: prompt } : { kind: "gap", prefix: prompt, suffix };
  if (suffix !== "") throw invalid("suffix", "It needs a prompt that is text.");
  return { kind: "tokens", tokens: prompt };
}
