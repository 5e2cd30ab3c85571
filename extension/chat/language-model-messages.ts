// The editor's chat messages, as the service takes them.
import {
  LanguageModelChatMessageRole,
  type LanguageModelChatRequestMessage,
  type LanguageModelChatTool,
  LanguageModelPromptTsxPart,
  LanguageModelTextPart,
  LanguageModelToolCallPart,
  LanguageModelToolResultPart,
} from "vscode";
import type { ChatParams, Message, Part, Tool } from "../../service/protocol/chat";

type Content = Pick<LanguageModelChatRequestMessage, "content">;

const SPEAKERS = new Map<number, Message["role"]>([
  [LanguageModelChatMessageRole.User, "user"],
  [LanguageModelChatMessageRole.Assistant, "assistant"],
]);

export function conversationOf(
  given: readonly LanguageModelChatRequestMessage[],
): Pick<ChatParams, "system" | "messages"> {
  // The editor's own chat also sends a system role, which the stable API does not name.
  const system = given.filter(({ role }) => !SPEAKERS.has(role));
  const messages = given.flatMap((message) => {
    const role = SPEAKERS.get(message.role);
    return role ? { role, text: textOf(message), parts: partsOf(message) } : [];
  });
  return { system: system.map(textOf).join("\n\n"), messages };
}

/** All of a message that takes room in a prompt. */
export function countedTextOf(message: Content): string {
  const parts = partsOf(message).map((part) =>
    part.type === "toolCall" ? part.name + JSON.stringify(part.input) : part.text,
  );
  return [textOf(message), ...parts].filter(Boolean).join("\n");
}

/** Other kinds of part, such as pictures and cache markers, are left out. */
export function textOf({ content }: Content): string {
  return content.map(textOfPart).join("");
}

function textOfPart(part: unknown): string {
  if (part instanceof LanguageModelTextPart) return part.value;
  return part instanceof LanguageModelPromptTsxPart ? textInTree(part.value) : "";
}

/** prompt-tsx writes a result as a tree, whose leaves have the text. */
function textInTree(node: unknown): string {
  if (typeof node !== "object" || node === null) return "";
  if ("text" in node && typeof node.text === "string")
    return ("lineBreakBefore" in node && node.lineBreakBefore ? "\n" : "") + node.text;
  return Object.values(node).map(textInTree).join("");
}

function partsOf({ content }: Content): Part[] {
  return content.flatMap((part): Part | Part[] => {
    if (part instanceof LanguageModelToolCallPart)
      return { type: "toolCall", id: part.callId, name: part.name, input: { ...part.input } };
    return part instanceof LanguageModelToolResultPart
      ? { type: "toolResult", callId: part.callId, text: textOf(part) }
      : [];
  });
}

export function toolOf({ name, description, inputSchema }: LanguageModelChatTool): Tool {
  return { name, description, inputSchema: inputSchema as Tool["inputSchema"] };
}
