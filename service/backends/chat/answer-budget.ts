import { answerTokensOf } from "../../protocol/limits";
import type { Settings } from "../../protocol/settings";

export interface AnswerBudget {
  /** After this much thinking the model must answer. */
  thinkingTokens: number;
  /** What the prompt must leave of the context, for thinking and answer together. */
  reservedTokens: number;
}

/** Thinking and answer may each claim a quarter of the context, so the conversation always has at least half. */
export function answerBudgetOf(settings: Settings, contextTokens: number, thinking: boolean): AnswerBudget {
  const thinkingTokens = thinking ? Math.min(settings["chat.thinkingTokens"], Math.floor(contextTokens / 4)) : 0;
  return { thinkingTokens, reservedTokens: thinkingTokens + answerTokensOf(settings, contextTokens) };
}
