// llama-server's /infill, as llama.vim and llama.vscode call it.
import * as z from "zod";
import { optional } from "../protocol/optional";
import { stopsSchema } from "../protocol/serving-schemas";
import { parseBody } from "./body";
import { type Route, timingsOf } from "./route";

const bodySchema = z.object({
  model: optional(z.string()),
  input_prefix: z.string(),
  /** The cursor's line, up to the cursor. */
  prompt: optional(z.string()),
  input_suffix: z.string(),
  input_extra: optional(z.array(z.object({ filename: optional(z.string()), text: z.string() }))),
  /** For the first, a negative value is no limit. For the second, so is 0. */
  n_predict: optional(z.int()),
  t_max_predict_ms: optional(z.number()),
  stop: optional(stopsSchema),
  stream: optional(z.boolean()),
  response_fields: optional(z.array(z.string().max(200)).max(100)),
});

export const infill: Route = async (given, { exchange, folders, link, models, places }) => {
  const body = parseBody(bodySchema, given);
  const { prompt = "", input_extra: extra = [], n_predict: maxTokens = -1, t_max_predict_ms: writingMs = 0 } = body;
  const model = models.find(body.model, "completion");
  using _place = places.take(1);
  const params = {
    model: model.path,
    prefix: body.input_prefix + prompt,
    suffix: body.input_suffix,
    quoted: extra.map(({ filename = "", text }) => ({ path: filename, text })),
    folders,
    maxTokens: maxTokens < 0 ? undefined : maxTokens,
    writingMs: writingMs > 0 ? writingMs : undefined,
  };
  const { text, declined, quotesLeftOut, effort } = await link.infill(params, exchange.signal);

  const stops = (body.stop ?? []).filter((stop) => stop !== "" && text.includes(stop));
  const answer = {
    content: text.slice(0, Math.min(...stops.map((stop) => text.indexOf(stop)))),
    declined,
    quotes_left_out: quotesLeftOut,
    model: model.id,
    stop: true,
    truncated: false,
    tokens_evaluated: effort.promptTokens,
    tokens_predicted: effort.tokensGenerated,
    tokens_cached: effort.promptTokens + effort.tokensGenerated,
    timings: timingsOf(effort),
  };
  const chosen = body.response_fields?.length ? fieldsOf(answer, body.response_fields) : answer;
  if (!body.stream) return chosen;
  // The filters judge a suggestion whole, so it is one event.
  exchange.send(chosen);
  return "";
};

/** A path such as `timings/prompt_n` becomes a key as it stands. One that leads nowhere is left out. */
function fieldsOf(answer: object, paths: string[]): object {
  const step = (value: unknown, key: string): unknown =>
    value instanceof Object && Object.hasOwn(value, key) ? (value as Record<string, unknown>)[key] : undefined;
  return Object.fromEntries(paths.map((path) => [path, path.split("/").reduce(step, answer)]));
}
