// Writes one answer, which for an agent takes several requests.
import type { CallResult } from "../../service/protocol/agent-steps";
import type { ChatAnswer, ChatParams, Progress, Tool, ToolCall } from "../../service/protocol/chat";
import { messagesOf } from "./agent/steps";
import { runTask } from "./agent/task";
import { HOW_TO_USE_TOOLS, HOW_TO_WRITE_CHANGES } from "./guidance";
import type { StoredMessage } from "./history";

export type Ask = (params: ChatParams, signal: AbortSignal, onDelta: (delta: Progress) => void) => Promise<ChatAnswer>;

export interface ToolUser {
  tools(): Promise<Tool[]>;
  carryOut(call: ToolCall, signal: AbortSignal): Promise<CallResult>;
}

export interface Answering {
  id: string;
  /** Ends with the question. */
  before: StoredMessage[];
  /** It is filled in as it is written, after whatever it already has. */
  answer: StoredMessage;
  ask: Ask;
  /** Set in agent mode. */
  agent?: ToolUser;
  onDelta: (delta: Progress) => void;
  /** The answer has a new step, or a step has a new result. */
  onSteps: () => Promise<void>;
  signal: AbortSignal;
}

export async function writeAnswer(answering: Answering): Promise<void> {
  const { answer, agent, onSteps, signal } = answering;
  if (!agent) {
    await askOnce(answering, { guidance: HOW_TO_WRITE_CHANGES });
    return;
  }
  const tools = await agent.tools();
  await runTask({
    ask: () => askOnce(answering, { guidance: HOW_TO_USE_TOOLS, tools }),
    carryOut: (call) => agent.carryOut(call, signal),
    addStep(calls) {
      const step = { text: answer.text, thinking: answer.thinking || undefined, calls };
      Object.assign(answer, { steps: [...(answer.steps ?? []), step], text: "", thinking: "", ending: "stopped" });
      return onSteps();
    },
    onResult: onSteps,
    earlier: (answer.steps ?? []).flatMap(({ calls }) => calls),
    signal,
  });
}

async function askOnce(
  { id, before, answer, ask, onDelta, signal }: Answering,
  mode: Pick<ChatParams, "guidance" | "tools">,
): Promise<ChatAnswer> {
  const start = { text: answer.text, thinking: answer.thinking ?? "" };
  const earlier = before.filter((_, index) => !wasRefused(before, index));
  const messages = [...earlier, ...(answer.steps ? [{ ...answer, text: "" }] : [])].flatMap(messagesOf);
  const written = await ask({ id, messages, ...mode, answerStart: start.text || undefined }, signal, (delta) => {
    answer.text += delta.text;
    answer.thinking = `${answer.thinking ?? ""}${delta.thinking}`;
    onDelta(delta);
  });
  const { toolCalls, hasBadCall, ...rest } = written;
  // Its text is the call, which the model must write afresh and not go on with.
  if (hasBadCall) Object.assign(rest, { text: "", ending: "stopped" });
  Object.assign(answer, rest, { text: start.text + rest.text, thinking: start.thinking + rest.thinking });
  return written;
}

/** Whether it has words, or has done something. */
export function hasSubstance({ text, steps }: StoredMessage): boolean {
  return text !== "" || steps !== undefined;
}

/** A question that failed outright, such as one that was too long, must not spoil those after it. */
function wasRefused(messages: StoredMessage[], index: number): boolean {
  const answer = messages[messages[index]?.role === "user" ? index + 1 : index];
  return answer?.problem !== undefined && !hasSubstance(answer);
}
