// An agent's steps are stored inside its answer. The service takes them as messages of their own.
import type { Step } from "../../../service/protocol/agent-steps";
import type { Message, Part } from "../../../service/protocol/chat";

const QUOTE_FILES = ["read", "search"];

function messagesOfStep({ text, thinking, calls }: Step): Message[] {
  const thought: Part[] = thinking ? [{ type: "thinking", text: thinking }] : [];
  const called = calls.map(({ id, name, input }): Part => ({ type: "toolCall", id, name, input }));
  const results = calls.map(({ id, name, result }): Part => ({
    type: "toolResult",
    callId: id,
    text: result,
    ...(QUOTE_FILES.includes(name) && { isFileText: true }),
  }));
  return [
    { role: "assistant", text, parts: [...thought, ...called] },
    { role: "user", text: "", parts: results },
  ];
}

export function messagesOf({ role, text, attachments, steps = [] }: Message & { steps?: Step[] }): Message[] {
  const hasLastWord = steps.length === 0 || text !== "";
  return [...steps.flatMap(messagesOfStep), ...(hasLastWord ? [{ role, text, attachments }] : [])];
}
