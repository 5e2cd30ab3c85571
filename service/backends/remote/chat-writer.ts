// A conversation's answer from a team server, which applies the chat template itself.
import type { Clock } from "../../base/clock";
import { hasCode, PilotlightError, problemOf } from "../../base/errors";
import { mapStrings } from "../../base/json";
import type { RawCall, Turn } from "../../engine/templates";
import type { ChatAnswer, ChatReport, Delta, Ending } from "../../protocol/chat";
import type { Settings } from "../../protocol/settings";
import type { Usage } from "../../scheduling/generation";
import type { ChatJob } from "../backend";
import { answerBudgetOf } from "../chat/answer-budget";
import { checkedCalls, declarationsOf, finishedCalls } from "../chat/calls";
import { sizeConversation } from "../chat/sizing";
import { KNOWN_TAGS, openedIn, ThinkingSplitter, type ThinkingTags } from "../chat/thinking";
import { turnsOf, windowOf } from "../chat/window";
import { AnswerText } from "./answer-text";
import type { ChatRequest } from "./dialects/dialect";
import { withoutBreaks } from "./marker-breaks";
import type { ServedModel } from "./served-model";

/** A guess at what a template adds once: its opening, a date, and the start of the answer. */
const TEMPLATE_TOKENS = 128;
/** The same for its instructions on calling tools. */
const TOOL_TEMPLATE_TOKENS = 256;
/** Any model may start an answer with plain words, so those open the thinking only where a template writes them. */
const MARKED_TAGS = KNOWN_TAGS.filter(({ open }) => /^[<[]/.test(open));
/** For a server that starts a new answer whatever the last message is. */
const GO_ON = "Your answer broke off. Go on exactly where it stopped, and repeat nothing.";

export interface PreparedChat extends Pick<ChatReport, "messagesLeftOut" | "shortened"> {
  model: ServedModel;
  request: ChatRequest;
  hasBreaks: boolean;
  /** Set if the server's template opens the thinking itself, so that the answer has only the tag that closes it. */
  opened?: ThinkingTags;
}

/** Fits the conversation to `share` of the room that the server's context has for it, as the local model's is fitted. */
export async function prepareChat(
  model: ServedModel,
  job: ChatJob,
  settings: Settings,
  share = 1,
): Promise<PreparedChat> {
  const { contextTokens, dialect } = model;
  const { breaks } = dialect;
  const { system, thinking, answerStart = "", toolChoice = "auto", signal } = job;
  const { thinkingTokens, reservedTokens } = answerBudgetOf(settings, contextTokens, thinking);
  const tools = declarationsOf(job.tools ?? []);
  // Counting sends the text, so it ends when the question is stopped.
  const count = async (text: string): Promise<number> =>
    signal.aborted ? 0 : model.countTokens((await breaks.forPartsOf(text))(text));
  const toolTokens = tools.length > 0 ? TOOL_TEMPLATE_TOKENS + (await count(JSON.stringify(tools, null, 1))) : 0;
  const room = contextTokens - reservedTokens - TEMPLATE_TOKENS - toolTokens - (await count(system + answerStart));
  const budget = Math.floor(share * room);

  const conversation = await sizeConversation(job, budget, count);
  if (!conversation) {
    throw new PilotlightError("request-too-large", {
      problem: `The question is longer than the ${Math.max(0, budget)} tokens that the team server has room for.`,
      remedy: "Shorten it, or start the server with a longer context.",
    });
  }
  const { sized, shortened } = conversation;
  const kept = windowOf(sized, budget);
  const messages: Turn[] = [...(system ? [{ role: "system" as const, content: system }] : []), ...turnsOf(kept)];
  if (answerStart) messages.push({ role: "assistant", content: answerStart });
  const isContinued = answerStart !== "" && (await dialect.continuesAnswers());
  if (answerStart && !isContinued) messages.push({ role: "user", content: GO_ON });
  const given = { messages, tools };
  const whole = JSON.stringify(given);
  const withBreaks = await breaks.forPartsOf(signal.aborted ? "" : whole);
  const sent = mapStrings(given, (text) => withBreaks(text).toWellFormed());
  const request = {
    ...sent,
    toolChoice,
    isContinued,
    thinking,
    thinkingTokens,
    // No more than was reserved: the prompt's length is only an estimate, and vLLM refuses what might not fit.
    maxTokens: reservedTokens,
    settings: tools.length > 0 ? { ...settings, "chat.repeatPenalty": 1 } : settings,
  };
  return {
    model,
    request,
    hasBreaks: withBreaks(whole) !== whole,
    opened: answerStart ? undefined : openedIn(await dialect.answerOpening(thinking), KNOWN_TAGS),
    messagesLeftOut: sized.length - kept.length,
    shortened,
  };
}

export async function writeAnswer(
  { model, request, hasBreaks, opened, ...omissions }: PreparedChat,
  job: ChatJob,
  clock: Pick<Clock, "nowMs">,
): Promise<ChatAnswer> {
  const { signal, onProgress } = job;
  const gathered = new AnswerText(onProgress);
  const { written } = gathered;
  const clean = (text: string): string => (hasBreaks ? withoutBreaks(text) : text);
  const show = ({ text, thinking }: Delta): void => gathered.add({ text: clean(text), thinking });
  // A server with no parser for its model's reasoning leaves that in the answer.
  let splitter = new ThinkingSplitter(MARKED_TAGS, opened);
  const calls = new Map<number, RawCall>();
  let usage: Usage = { promptTokensComputed: 0, promptTokensReused: 0, tokensGenerated: 0 };
  let ending: Ending = "stopped";
  let firstMs: number | undefined;
  let writingSeconds: number | undefined;
  try {
    for await (const chunk of model.dialect.chat(request, signal)) {
      if (chunk.text || chunk.thinking || chunk.calls.length > 0) firstMs ??= clock.nowMs();
      if (chunk.thinking && splitter.phase === "thinking") splitter = new ThinkingSplitter([]);
      const split = splitter.push(chunk.text);
      show({ text: split.text, thinking: chunk.thinking + split.thinking });
      for (const { index, id, name, arguments: more } of chunk.calls) {
        const call = calls.get(index) ?? { id, name: "", arguments: "" };
        calls.set(index, { ...call, name: call.name || name, arguments: call.arguments + more });
        if (name && !call.name) onProgress({ text: "", thinking: "", calling: name });
      }
      usage = chunk.usage ?? usage;
      writingSeconds ??= chunk.writingSeconds;
      if (chunk.ending) ending = chunk.ending === "stop" ? "complete" : "limit";
    }
  } catch (error) {
    // Half an answer is showing, so the local model must not begin another.
    const isBegun = hasCode(error, "server-unavailable") && written.text + written.thinking !== "";
    throw isBegun ? new PilotlightError("server-failed", problemOf(error)) : error;
  }
  show(splitter.flush());
  // The model closed its thinking at once, and the server's parser took the tag. So that was the answer.
  if (opened && splitter.phase === "thinking" && ending === "complete") gathered.takeThinkingForText(clean);
  if (ending !== "stopped") model.noteAnswer();

  const raw = finishedCalls([...calls.values()], ending);
  const toolCalls = checkedCalls(raw, job)?.map((call) => mapStrings(call, clean));
  if (!toolCalls) show({ text: raw.map((call) => `\n\n${call.name} ${call.arguments}`).join(""), thinking: "" });

  const seconds = writingSeconds ?? (firstMs === undefined ? 0 : (clock.nowMs() - firstMs) / 1000);
  const report = {
    model: model.name,
    server: model.serverUrl,
    contextTokens: model.contextTokens,
    ...usage,
    ...omissions,
    tokensPerSecond: seconds > 0 ? Math.max(0, usage.tokensGenerated - 1) / seconds : 0,
    tokensInContext: usage.promptTokensComputed + usage.promptTokensReused + usage.tokensGenerated,
  };
  return { ...written, ...(toolCalls ? toolCalls.length > 0 && { toolCalls } : { hasBadCall: true }), ending, report };
}
