import type { Effort } from "../protocol/serving";
import type { Exchange } from "./exchange";
import type { ModelNames } from "./model-names";
import type { Places } from "./places";
import type { ServiceLink } from "./service-link";

export interface RouteContext {
  exchange: Exchange;
  folders: string[];
  link: ServiceLink;
  models: ModelNames;
  places: Places;
}

/** Returns the whole answer, or the last words of the stream that it has sent. */
export type Route = (body: unknown, context: RouteContext) => Promise<object | string>;

/** In llama-server's terms, which its clients show. */
export function timingsOf({ promptTokens, cachedTokens, tokensGenerated, promptMs, writingMs }: Effort): object {
  const ratio = (amount: number, per: number): number => (per > 0 ? amount / per : 0);
  const computed = promptTokens - cachedTokens;
  // The first token comes with the prompt.
  const timed = Math.max(0, tokensGenerated - 1);
  return {
    cache_n: cachedTokens,
    prompt_n: computed,
    prompt_ms: promptMs,
    prompt_per_token_ms: ratio(promptMs, computed),
    prompt_per_second: ratio(1000 * computed, promptMs),
    predicted_n: tokensGenerated,
    predicted_ms: writingMs,
    predicted_per_token_ms: ratio(writingMs, timed),
    predicted_per_second: ratio(1000 * timed, writingMs),
  };
}
