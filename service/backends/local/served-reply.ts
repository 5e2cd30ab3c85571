// From another program's request to the plan of its answer.
import type { Clock } from "../../base/clock";
import { PilotlightError } from "../../base/errors";
import { mapStrings } from "../../base/json";
import type { ModelInfo, Token } from "../../engine/engine";
import { UnusableForChat } from "../../engine/template-process";
import type { RawCall, Turn } from "../../engine/templates";
import type { ChatAnswer, Tool, ToolCall } from "../../protocol/chat";
import type { Generated, ServedCall, ServedConversation, ServedPrompt } from "../../protocol/serving";
import type { Settings } from "../../protocol/settings";
import { checkedCalls, templateIdOf } from "../chat/calls";
import type { ServedJob } from "../served-backend";
import { type AnswerFormat, plainFormat, templateFormat } from "./answer-format";
import { wholeOutputGrammar } from "./call-grammar";
import type { ChatPrompter } from "./chat-prompter";
import type { PromptTokenizer } from "./prompt-tokenizer";
import type { ReplyPlan, Tally } from "./reply";
import { samplingOf, seedOf } from "./sampling";

/**
 * A running job holds KV for all that it may write, and clients ask for a whole context out of habit. So an answer gets
 * this many tokens at a time, and then queues again.
 */
const INSTALMENT_TOKENS = 1024;
/** Far above what prose or code averages. A prompt that is longer still is refused without tokenizing it. */
const CHARACTERS_PER_TOKEN_MAX = 32;

export interface ServedReplyOptions {
  prompter: ChatPrompter;
  info: Pick<ModelInfo, "vocabulary" | "chat">;
  modelName: string;
  contextTokens: number;
  clock: Pick<Clock, "nowMs">;
  settings: Settings;
}

interface Start {
  tokens: Token[];
  format: AnswerFormat;
  thinks: boolean;
}

export async function planServedReply(
  job: ServedJob,
  options: ServedReplyOptions,
): Promise<ReplyPlan<Generated | undefined>> {
  const { prompt, maxTokens = Infinity, grammar } = job;
  const { info, contextTokens, settings } = options;
  const characters = charactersIn(prompt);
  if (characters > contextTokens * CHARACTERS_PER_TOKEN_MAX) throw tooLong(`${characters} characters`, options);

  const { tokens, format, thinks }: Start =
    prompt.kind === "conversation"
      ? await startConversation(prompt, job, options).catch((error: unknown) => blameRequest(error, options))
      : { tokens: await encodeRaw(prompt, options), format: plainFormat(job.onProgress), thinks: false };
  // The start of a required call is written for the model, and is no part of its allowance.
  const givenLength = tokens.length + (format.requiredCall?.tokens.length ?? 0);
  if (givenLength >= contextTokens) {
    format[Symbol.dispose]();
    throw tooLong(`${givenLength} tokens`, options);
  }

  const room = Math.min(maxTokens, contextTokens - givenLength);
  // A stop could only break what must be a call or JSON.
  const hasForm = prompt.kind === "conversation" && (prompt.schema !== undefined || prompt.toolChoice === "required");
  // Half of the room is kept for the answer itself.
  const thinkingTokens = thinks ? Math.min(settings["chat.thinkingTokens"], Math.floor(room / 2)) : 0;
  return {
    owner: job.owner,
    priority: "served",
    prompt: tokens,
    // A gap is filled once the model turns to anything else, such as another file.
    endings: new Set([...info.chat.endings, ...(prompt.kind === "gap" ? info.vocabulary.markers : [])]),
    format: grammar === undefined ? format : { ...format, constraint: wholeOutputGrammar(grammar) },
    cutAt: hasForm ? [] : job.stops,
    thinkingTokens,
    lengthMax: givenLength + room,
    instalmentTokens: thinkingTokens + INSTALMENT_TOKENS,
    sampling: samplingOf(settings, job.sampling),
    seed: seedOf(job.seed),
    resultOf: (answer, tally) => generatedOf(answer, tally, givenLength),
  };
}

async function startConversation(
  conversation: ServedConversation,
  { onProgress, grammar }: ServedJob,
  { prompter, clock, settings }: ServedReplyOptions,
): Promise<Start> {
  const { tokenizer } = prompter;
  const { tools, toolChoice, parallelCalls, schema } = conversation;
  // Some clients send the place for the answer, with nothing in it yet.
  const last = conversation.turns.at(-1);
  const turns =
    last?.role === "assistant" && last.content === "" ? conversation.turns.slice(0, -1) : conversation.turns;
  const continues = turns.at(-1)?.role === "assistant";
  // An answer that has begun is past its thinking, and a client's grammar has no place for any.
  const thinking = !continues && grammar === undefined && (conversation.thinking ?? settings["chat.thinking"]);
  const rendering = await prompter.render(forTemplate(turns), { ...conversation, thinking, continues });
  const format = await templateFormat(rendering, {
    tools,
    tokenizer,
    clock,
    continues,
    onProgress,
    requiresCall: toolChoice === "required",
    callsMax: parallelCalls && toolChoice === "auto" ? undefined : 1,
    check: (written) => callsAsWritten(written, tools),
  });
  try {
    if (schema && !format.constraint)
      throw new UnusableForChat("has a chat template that llama.cpp cannot hold to a schema");
    return { tokens: await tokenizer.encode(rendering.prompt), format, thinks: thinking };
  } catch (error) {
    format[Symbol.dispose]();
    throw error;
  }
}

/** Here the program has chosen the model, and all that its template is given. */
function blameRequest(error: unknown, { modelName }: ServedReplyOptions): never {
  if (!(error instanceof UnusableForChat)) throw error;
  if (error.complaint === undefined) {
    const remedy = "Ask for another model from `pilotlight models list`.";
    throw new PilotlightError("model-unsupported", { problem: `${modelName} ${error.fault}.`, remedy });
  }
  throw new PilotlightError("bad-argument", {
    problem: `llama.cpp cannot use these messages, tools or schemas with ${modelName} (${error.complaint}).`,
    remedy: "Correct them, or ask for a model whose chat template takes them.",
  });
}

/** Undefined unless all are valid. Each keeps its JSON, in which a number may have more digits than JavaScript holds. */
function callsAsWritten(written: RawCall[], tools: Tool[]): (ToolCall & ServedCall)[] | undefined {
  const calls = written.flatMap((call) => {
    const [checked] = checkedCalls([{ ...call, id: "" }], { tools, messages: [] }) ?? [];
    return checked ? { ...checked, arguments: call.arguments.trim() || "{}" } : [];
  });
  return calls.length === written.length ? calls : undefined;
}

/** Some templates take only ids of one shape, and some name the tool in its result. */
function forTemplate(turns: Turn[]): Turn[] {
  const names = new Map<string, string>();
  return turns.map((turn) => {
    const { tool_calls: calls, tool_call_id: answered } = turn;
    if (answered !== undefined) return { ...turn, tool_call_id: templateIdOf(answered), name: names.get(answered) };
    for (const call of calls ?? []) names.set(call.id, call.function.name);
    return { ...turn, tool_calls: calls?.map((call) => ({ ...call, id: templateIdOf(call.id) })) };
  });
}

async function encodeRaw(
  prompt: Exclude<ServedPrompt, ServedConversation>,
  { prompter: { tokenizer }, info, modelName }: ServedReplyOptions,
): Promise<Token[]> {
  if (prompt.kind === "gap") return encodeGap(prompt, tokenizer, modelName);
  const tokens = prompt.kind === "text" ? await tokenizer.encode(prompt.text) : prompt.tokens;
  const { pieceLengths, roles } = info.vocabulary;
  const unknown = tokens.find((token) => token >= pieceLengths.length);
  if (unknown !== undefined) {
    throw new PilotlightError("bad-argument", {
      problem: `${modelName} has no token ${unknown}.`,
      remedy: `Its tokens are numbered up to ${pieceLengths.length - 1}. Send the prompt as text.`,
    });
  }
  // A model needs at least one token to go on from.
  return tokens.length > 0 ? tokens : [roles.begin ?? roles.end ?? 0];
}

async function encodeGap(
  gap: { prefix: string; suffix: string },
  tokenizer: PromptTokenizer,
  modelName: string,
): Promise<Token[]> {
  const { start, prefix, suffix, middle } = tokenizer.vocabulary.roles;
  if (prefix === undefined || suffix === undefined || middle === undefined) {
    throw new PilotlightError("model-unsupported", {
      problem: `${modelName} cannot take a suffix, since it has no fill-in-the-middle markers.`,
      remedy: "Leave the suffix out, or choose a code model from `pilotlight models list`.",
    });
  }
  const [before, after] = await Promise.all([tokenizer.plain.encode(gap.prefix), tokenizer.plain.encode(gap.suffix)]);
  return [...(start === undefined ? [] : [start]), prefix, ...before, suffix, ...after, middle];
}

function charactersIn(prompt: ServedPrompt): number {
  let count = 0;
  mapStrings(prompt, (text) => ((count += text.length), text));
  return count;
}

function generatedOf(answer: ChatAnswer, tally: Tally, promptTokens: number): Generated | undefined {
  const { text, thinking, ending } = answer;
  const checked = answer.toolCalls as (ToolCall & ServedCall)[] | undefined;
  const toolCalls = checked?.map(({ id, name, arguments: json }) => ({ id, name, arguments: json }));
  const { promptTokensReused, tokensGenerated, promptMs, writingMs } = tally;
  const cachedTokens = Math.min(promptTokensReused, promptTokens);
  const effort = { promptTokens, cachedTokens, tokensGenerated, promptMs, writingMs };
  return ending === "stopped" ? undefined : { text, thinking, toolCalls, ending, effort };
}

function tooLong(length: string, { modelName, contextTokens }: ServedReplyOptions): PilotlightError {
  return new PilotlightError("request-too-large", {
    problem: `The prompt has ${length}, and the maximum context length of ${modelName} is ${contextTokens} tokens with the answer.`,
    remedy:
      'Shorten it, or raise "engine.chatContextTokens" ("engine.contextTokens" for the completion model) if the model was trained for more.',
  });
}
