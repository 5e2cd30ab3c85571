// Chat's messages. docs/protocol.md describes them for other clients.
import { NotificationType } from "vscode-languageserver-protocol";
import type { ChatReport, Message, Part } from "./chat-schemas";
import { request, requestWithoutParams } from "./declare";

export type { Attachment, ChatParams, ChatReport, Message, Part, Tool } from "./chat-schemas";

export type ToolCall = Extract<Part, { type: "toolCall" }>;
export type ToolResult = Extract<Part, { type: "toolResult" }>;

export function callsIn({ parts = [] }: Pick<Message, "parts">): ToolCall[] {
  return parts.filter((part) => part.type === "toolCall");
}

export function resultsIn({ parts = [] }: Pick<Message, "parts">): ToolResult[] {
  return parts.filter((part) => part.type === "toolResult");
}

/** `limit` is `chat.maxTokens` or the context's end. `stopped` is a cancellation, or a request for sleep. */
export const ENDINGS = ["complete", "limit", "stopped"] as const;
export type Ending = (typeof ENDINGS)[number];

export interface Delta {
  text: string;
  thinking: string;
}

export interface Progress extends Delta {
  /** Why nothing is being written. It is said again every second, and ends with any progress that does not have it. */
  paused?: string;
  /** The tool that the model has begun to write a call of. */
  calling?: string;
}

export interface ChatAnswer extends Delta {
  ending: Ending;
  /** None is cut off. The client runs them, and asks again with their results. */
  toolCalls?: ToolCall[];
  /** Set if it wrote a call that is not JSON, or is of no tool on offer. That is then part of `text`. */
  hasBadCall?: true;
  /** Absent if it was stopped before the model had loaded. */
  report?: ChatReport;
  /** A sentence for each thing that the privacy policy left out or masked. Absent if there was none. */
  withheld?: string[];
}

/** A cancelled request still gets its answer, with what was written by then. */
export const Chat = request("pilotlight/chat").returning<ChatAnswer>();
export const ChatProgress = new NotificationType<Progress & { id: string }>("pilotlight/chatProgress");
/** Whether the chat model can be offered tools. */
export const CallsTools = requestWithoutParams("pilotlight/callsTools").returning<boolean>();
export const CountTokens = request("pilotlight/countTokens").returning<number>();
