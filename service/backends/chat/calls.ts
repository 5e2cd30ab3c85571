// Tool calls on their way to a template, and back from a model.
import { createHash, randomUUID } from "node:crypto";
import { isDeepStrictEqual } from "node:util";
import type { RawCall, ToolDeclaration } from "../../engine/templates";
import {
  callsIn,
  type Ending,
  type Message,
  resultsIn,
  type Tool,
  type ToolCall,
  type ToolResult,
} from "../../protocol/chat";

/** Mistral's templates refuse any other. */
const ID_SHAPE = /^[a-z\d]{9}$/i;
const NOT_RUN = "This call was not run.";

/** Qwen2.5-Coder's template describes calls that the model does not write: it answers with bare JSON instead. */
export function ignoresToolFormat(modelName: string): boolean {
  return /qwen[\s_-]?2\.5[\s_-]?coder/i.test(modelName);
}

export function declarationsOf(tools: readonly Tool[]): ToolDeclaration[] {
  return tools.map(({ name, description = "", inputSchema = { type: "object", properties: {} } }) => ({
    type: "function",
    function: { name, description, parameters: inputSchema },
  }));
}

export function templateIdOf(id: string): string {
  return ID_SHAPE.test(id) ? id : createHash("sha256").update(id).digest("hex").slice(0, 9);
}

/** The last call of an answer that is cut off may look whole, since parsers close its quotes. A stopped answer has none. */
export function finishedCalls(calls: readonly RawCall[], ending: Ending): RawCall[] {
  return ending === "stopped" ? [] : calls.slice(0, ending === "limit" ? -1 : undefined);
}

/** Undefined unless each is a whole call of a tool that was offered. The model's own id stays if it can, as the cache has it. */
export function checkedCalls(
  calls: readonly RawCall[],
  { tools = [], messages }: { tools?: readonly Tool[]; messages: readonly Message[] },
): ToolCall[] | undefined {
  const taken = new Set(messages.flatMap(callsIn).map(({ id }) => id));
  const checked: ToolCall[] = [];
  for (const { id: given, name, arguments: json } of calls) {
    const input = objectIn(json);
    if (!input || !tools.some((tool) => tool.name === name)) return undefined;
    // A small model may write one call over and over.
    if (checked.some((call) => call.name === name && isDeepStrictEqual(call.input, input))) continue;
    const id = ID_SHAPE.test(given) && !taken.has(given) ? given : templateIdOf(randomUUID());
    taken.add(id);
    checked.push({ type: "toolCall", id, name, input });
  }
  return checked;
}

function objectIn(json: string): Record<string, unknown> | undefined {
  try {
    const value: unknown = JSON.parse(json.trim() || "{}");
    return typeof value === "object" && value && !Array.isArray(value) ? (value as Record<string, unknown>) : undefined;
  } catch {
    return undefined;
  }
}

/**
 * Templates want each call to be followed by its result, in a message of their own. A call that was stopped gets one that
 * says so, and a result with no call becomes text.
 */
export function withPairedCalls(messages: readonly Message[]): Message[] {
  let asked = new Set<string>();
  return messages.flatMap((message, index): Message | Message[] => {
    if (message.role === "assistant") {
      const calls = callsIn(message);
      asked = new Set(calls.map(({ id }) => id));
      if (calls.length === 0) return message;
      const given = resultsAfter(messages, index);
      const parts = calls.map(
        ({ id }): ToolResult =>
          given.find(({ callId }) => callId === id) ?? { type: "toolResult", callId: id, text: NOT_RUN },
      );
      return [message, { role: "user", text: "", parts }];
    }
    const strays = resultsIn(message).flatMap(({ callId, text }) => (asked.has(callId) ? [] : text));
    const text = [...strays, message.text].filter(Boolean).join("\n\n");
    const isUsedUp = resultsIn(message).length > 0 && text.trim() === "" && !message.attachments?.length;
    return isUsedUp ? [] : { role: "user", text, attachments: message.attachments };
  });
}

/** A client may send each result in a message of its own. */
function resultsAfter(messages: readonly Message[], index: number): ToolResult[] {
  const results: ToolResult[] = [];
  for (let next = messages[++index]; next?.role === "user"; next = messages[++index]) results.push(...resultsIn(next));
  return results;
}

/** For a question that offers no tools. Many templates would drop the calls that came before it, or refuse them. */
export function withCallsAsText({ parts = [], ...message }: Message): Message {
  const lines = parts.flatMap((part) => {
    if (part.type === "thinking") return [];
    return part.type === "toolCall" ? `(I used ${part.name}: ${JSON.stringify(part.input)})` : `Result:\n${part.text}`;
  });
  return lines.length === 0 ? message : { ...message, text: [message.text, ...lines].filter(Boolean).join("\n\n") };
}
