// A conversation's answer from a team server, which applies the chat template itself.
import type { Clock } from "../../base/clock";
import { hasCode, PilotlightError, problemOf } from "../../base/errors";
import type { ChatAnswer, ChatReport, Delta, Ending } from "../../protocol/chat";
import type { Settings } from "../../protocol/settings";
import type { Usage } from "../../scheduling/generation";
import type { ChatJob } from "../backend";
import { answerBudgetOf } from "../chat/answer-budget";
import { AnswerText } from "../chat/answer-text";
import { ThinkingSplitter, thinkingTagsOf } from "../chat/thinking";
import { firstKept, sizeConversation, turnsOf } from "../chat/window";
import type { ServedModel } from "./served-model";

/** A guess at what a template adds once: its opening, a date, and the start of the answer. */
const TEMPLATE_TOKENS = 128;
/** Both servers read control tokens in a message. A zero-width space inside one keeps it text. */
const MARKER_START = /<(?=[|\uff5c][^\s<>]{1,40}[|\uff5c]>)/g;
const BREAK = "\u200b";

export interface PreparedChat extends Pick<ChatReport, "messagesLeftOut" | "shortened"> {
  model: ServedModel;
  body: object;
  hasBreaks: boolean;
}

/** Fits the conversation to the server's context, as the local model's is fitted. */
export async function prepareChat(model: ServedModel, job: ChatJob, settings: Settings): Promise<PreparedChat> {
  const { contextTokens, dialect } = model;
  const { system, messages, thinking, answerStart, signal } = job;
  const { thinkingTokens, reservedTokens } = answerBudgetOf(settings, contextTokens, thinking);
  // Counting sends the text, so it ends when the question is stopped.
  const count = async (text: string): Promise<number> => (signal.aborted ? 0 : model.countTokens(withBreaks(text)));
  const budget = contextTokens - reservedTokens - TEMPLATE_TOKENS - (await count(system + (answerStart ?? "")));

  const conversation = await sizeConversation(messages, budget, count);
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
    // No more than was reserved: the prompt's length is only an estimate, and vLLM refuses what might not fit.
    max_tokens: reservedTokens,
    chat_template_kwargs: { enable_thinking: thinking },
    temperature: settings["chat.temperature"],
    top_k: settings["chat.topK"],
    top_p: settings["chat.topP"],
    ...(answerStart && { continue_final_message: true, add_generation_prompt: false }),
    ...dialect.chatting(settings, thinkingTokens),
  };
  const hasBreaks = turns.some(({ content }) => content.search(MARKER_START) >= 0);
  return { model, body, hasBreaks, messagesLeftOut, shortened };
}

export async function writeAnswer(
  { model, body, hasBreaks, ...omissions }: PreparedChat,
  { signal, onProgress }: ChatJob,
  clock: Pick<Clock, "nowMs">,
): Promise<ChatAnswer> {
  const gathered = new AnswerText(onProgress);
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
    for await (const chunk of model.stream("/v1/chat/completions", body, signal)) {
      if (chunk.text || chunk.thinking) firstMs ??= clock.nowMs();
      const split = splitter.push(chunk.text);
      show({ text: split.text, thinking: chunk.thinking + split.thinking });
      usage = chunk.usage ?? usage;
      if (chunk.ending) ending = chunk.ending === "stop" ? "complete" : "limit";
    }
  } catch (error) {
    // Half an answer is showing, so the local model must not begin another.
    const isBegun = hasCode(error, "server-unavailable") && written.text + written.thinking !== "";
    throw isBegun ? new PilotlightError("server-failed", problemOf(error)) : error;
  }
  show(splitter.flush());
  if (ending !== "stopped") model.noteAnswer();

  const seconds = firstMs === undefined ? 0 : (clock.nowMs() - firstMs) / 1000;
  const report = {
    model: model.name,
    server: model.serverUrl,
    contextTokens: model.contextTokens,
    ...usage,
    ...omissions,
    tokensPerSecond: seconds > 0 ? Math.max(0, usage.tokensGenerated - 1) / seconds : 0,
    tokensInContext: usage.promptTokensComputed + usage.promptTokensReused + usage.tokensGenerated,
  };
  return { ...written, ending, report };
}

function withBreaks(text: string): string {
  return text.replaceAll(MARKER_START, `<${BREAK}`);
}
