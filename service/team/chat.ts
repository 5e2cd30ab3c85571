// A conversation's answer from a team server, which applies the chat template itself.
import { AnswerText } from "../chat/answer-text";
import { systemPromptOf, thinksFor } from "../chat/chatter";
import { ThinkingSplitter, thinkingTagsOf } from "../chat/thinking";
import { firstKept, sizeConversation, turnsOf } from "../chat/window";
import type { ChatAnswer, ChatParams, ChatReport, Delta, Ending } from "../protocol/chat";
import { hasCode, PilotlightError, problemOf } from "../base/errors";
import { answerTokensOf } from "../protocol/limits";
import type { Settings } from "../protocol/settings";
import type { Clock } from "../base/clock";
import type { Usage } from "../scheduling/generation";
import type { ServedModel } from "./served-model";

/** A guess at what a template adds once: its opening, a date, and the start of the answer. */
const TEMPLATE_TOKENS = 128;
/** Both servers read control tokens in a message. A zero-width space inside one keeps it text. */
const MARKER_START = /<(?=[|\uff5c][^\s<>]{1,40}[|\uff5c]>)/g;
const BREAK = "\u200b";

export interface Question {
  params: ChatParams;
  settings: Settings;
  signal: AbortSignal;
  onDelta: (delta: Delta) => void;
}

export interface ChatOrder extends Pick<ChatReport, "messagesLeftOut" | "shortened"> {
  model: ServedModel;
  body: object;
  hasBreaks: boolean;
}

/** Fits the conversation to the server's context, as the local model's is fitted. */
export async function orderOf(model: ServedModel, { params, settings, signal }: Question): Promise<ChatOrder> {
  const { contextTokens, dialect } = model;
  const { answerStart } = params;
  const thinking = thinksFor(params, settings);
  const thinkingTokens = thinking ? Math.min(settings["chat.thinkingTokens"], Math.floor(contextTokens / 4)) : 0;
  const maxTokens = answerTokensOf(settings, contextTokens) + thinkingTokens;
  const system = systemPromptOf(params, settings);
  // Counting sends the text, and the order of a question that has been stopped is never used.
  const count = async (text: string): Promise<number> => (signal.aborted ? 0 : model.countTokens(withBreaks(text)));
  const budget = contextTokens - maxTokens - TEMPLATE_TOKENS - (await count(system + (answerStart ?? "")));

  const conversation = await sizeConversation(params.messages, budget, count);
  if (!conversation) {
    throw new PilotlightError("request-too-large", {
      problem: `The question is longer than the ${Math.max(0, budget)} tokens that the team server has room for.`,
      remedy: "Shorten it, or start the server with a longer context.",
    });
  }
  const { sized, shortened } = conversation;
  const messagesLeftOut = firstKept(sized, budget);
  const turns = [...(system ? [{ role: "system", content: system }] : []), ...turnsOf(sized.slice(messagesLeftOut))];
  if (answerStart) turns.push({ role: "assistant", content: answerStart });
  const body = {
    messages: turns.map(({ role, content }) => ({ role, content: withBreaks(content).toWellFormed() })),
    ...{ max_tokens: maxTokens, chat_template_kwargs: { enable_thinking: thinking } },
    ...{ temperature: settings["chat.temperature"], top_k: settings["chat.topK"], top_p: settings["chat.topP"] },
    ...(answerStart && { continue_final_message: true, add_generation_prompt: false }),
    ...dialect.chatting(settings, thinkingTokens),
  };
  const hasBreaks = turns.some(({ content }) => content.search(MARKER_START) >= 0);
  return { model, body, hasBreaks, messagesLeftOut, shortened };
}

export async function answer(
  { model, body, hasBreaks, ...omissions }: ChatOrder,
  { signal, onDelta }: Question,
  clock: Pick<Clock, "nowMs">,
): Promise<ChatAnswer> {
  const gathered = new AnswerText(onDelta);
  const { written } = gathered;
  // Code that the model copies must not carry the breaks.
  const show = ({ text, thinking }: Delta): void =>
    gathered.add({ text: hasBreaks ? text.replaceAll(BREAK, "") : text, thinking });
  // A server with no parser for its model's reasoning leaves that in the answer.
  const splitter = new ThinkingSplitter(thinkingTagsOf(""), "");
  let usage: Usage = { promptTokensComputed: 0, promptTokensReused: 0, tokensGenerated: 0 };
  let ending: Ending = "stopped";
  let firstMs: number | undefined;
  try {
    for await (const more of model.write("/v1/chat/completions", body, signal)) {
      if (more.text || more.thinking) firstMs ??= clock.nowMs();
      const split = splitter.push(more.text);
      show({ text: split.text, thinking: more.thinking + split.thinking });
      usage = more.usage ?? usage;
      if (more.ending) ending = more.ending === "stop" ? "complete" : "limit";
    }
  } catch (error) {
    // Half an answer is showing, so the local model must not begin another.
    const isBegun = hasCode(error, "server-unavailable") && written.text + written.thinking !== "";
    throw isBegun ? new PilotlightError("server-failed", problemOf(error)) : error;
  }
  show(splitter.flush());

  const seconds = firstMs === undefined ? 0 : (clock.nowMs() - firstMs) / 1000;
  const report = {
    ...{ model: model.name, server: model.url, contextTokens: model.contextTokens, ...usage, ...omissions },
    tokensPerSecond: seconds > 0 ? Math.max(0, usage.tokensGenerated - 1) / seconds : 0,
    tokensInContext: usage.promptTokensComputed + usage.promptTokensReused + usage.tokensGenerated,
  };
  return { ...written, ending, report };
}

function withBreaks(text: string): string {
  return text.replaceAll(MARKER_START, `<${BREAK}`);
}
