// The messages of `pilotlight serve`. docs/protocol.md describes them.
import type { Delta } from "./chat";
import { request } from "./declare";

export type { GenerateParams, InfillParams, Quote, ServedConversation, ServedPrompt } from "./serving-schemas";

/** What `pilotlight serve --json` prints. */
export interface Serving {
  url: string;
  key: string | null;
}

export interface Effort {
  promptTokens: number;
  /** The part of `promptTokens` that was cached. */
  cachedTokens: number;
  tokensGenerated: number;
  /** Until the first new token, and from there to the last. */
  promptMs: number;
  writingMs: number;
}

export interface ServedCall {
  id: string;
  name: string;
  /** A JSON object. */
  arguments: string;
}

export interface Generated extends Delta {
  /** Each is whole, and is of a tool that was offered. */
  toolCalls?: ServedCall[];
  /** `limit` is `maxTokens` or the context's end. */
  ending: "complete" | "limit";
  effort: Effort;
}

export interface Infilled {
  /** To be inserted at the cursor, in place of nothing. */
  text: string;
  /** Why the model was not asked. */
  declined?: string;
  /** How many quotes were excluded, too long, or from a file that was not found. */
  quotesLeftOut?: number;
  effort: Effort;
}

/** Its text comes as `pilotlight/chatProgress` too. Null if it is cancelled. */
export const Generate = request("pilotlight/generate").returning<Generated | null>();
export const Infill = request("pilotlight/infill").returning<Infilled | null>();
