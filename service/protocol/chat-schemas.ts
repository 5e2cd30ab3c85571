// Chat's part of schemas.ts. Stored chats are checked against it too.
import * as z from "zod";
import { MESSAGE_CHARACTERS_MAX, TOOLS_MAX } from "./limits";
import { optional } from "./optional";

const MESSAGES_MAX = 10_000;
const PARTS_MAX = 200;
const COMMAND_CHARACTERS_MAX = 100_000;

export const address = z
  .string()
  .max(10_000)
  .regex(/^[a-z][\w+.-]*:/i, "Not a URI");

export const attachmentSchema = z.object({
  label: z.string().max(1000),
  text: z.string(),
  language: optional(z.string().max(100)),
  /** If it must be shortened, the lines around this one are kept. From 0. */
  focusLine: optional(z.int().min(0)),
  // Where the text came from, for the privacy policy.
  /** The file that it is all or part of. */
  uri: optional(address),
  /** Set if the user did not choose it, as with the open file. */
  automatic: optional(z.boolean()),
  /** The command line that printed it. */
  command: optional(z.string().max(COMMAND_CHARACTERS_MAX)),
  /** What the paths in it are relative to. */
  folder: optional(address),
});
export type Attachment = z.infer<typeof attachmentSchema>;

const jsonObject = z.record(z.string(), z.unknown());
const callId = z.string().min(1).max(200);
const toolName = z.string().regex(/^[\w.:/-]{1,200}$/, "Not a tool's name");

/** An answer may have thinking and calls. The results come in the user's next message. */
export const partSchema = z.discriminatedUnion("type", [
  z.object({ type: z.literal("thinking"), text: z.string() }),
  z.object({ type: z.literal("toolCall"), id: callId, name: toolName, input: jsonObject }),
  z.object({
    type: z.literal("toolResult"),
    callId,
    text: z.string(),
    /** It quotes only files that the privacy policy allows, and so is screened as they are. */
    isFileText: optional(z.boolean()),
  }),
]);
export type Part = z.infer<typeof partSchema>;

export const toolSchema = z.object({
  name: toolName,
  description: optional(z.string()),
  /** A JSON Schema. */
  inputSchema: optional(jsonObject),
});
export type Tool = z.infer<typeof toolSchema>;

export const messageSchema = z.object({
  role: z.enum(["user", "assistant"]),
  text: z.string(),
  attachments: optional(z.array(attachmentSchema).max(100)),
  parts: optional(z.array(partSchema).max(PARTS_MAX)),
});
export type Message = z.infer<typeof messageSchema>;

export const chatParamsSchema = z.object({
  /** Names the conversation, both in progress notifications and in the cache. */
  id: z.string().max(200),
  messages: z.array(messageSchema).min(1).max(MESSAGES_MAX),
  /** In place of the usual system prompt and `chat.instructions`. */
  system: optional(z.string().max(MESSAGE_CHARACTERS_MAX)),
  /** Added to the usual system prompt, before `chat.instructions`. */
  guidance: optional(z.string().max(MESSAGE_CHARACTERS_MAX)),
  /** An answer that broke off. The model goes on from its end, and only the rest is sent. */
  answerStart: optional(z.string().max(MESSAGE_CHARACTERS_MAX)),
  /** In place of `chat.thinking`. */
  thinking: optional(z.boolean()),
  /** What the model may call. Keep their order the same from step to step, since they start the cached prompt. */
  tools: optional(z.array(toolSchema).max(TOOLS_MAX)),
  /** `auto` unless given. */
  toolChoice: optional(z.enum(["auto", "required"])),
  /** Where the user is working, for a client with no workspace. */
  folder: optional(address),
});
export type ChatParams = z.infer<typeof chatParamsSchema>;

export const reportSchema = z.object({
  model: z.string(),
  /** The address of the team server that answered. Absent for the local model. */
  server: z.url().optional(),
  promptTokensComputed: z.number(),
  promptTokensReused: z.number(),
  tokensGenerated: z.number(),
  tokensPerSecond: z.number(),
  /** What the conversation now takes of `contextTokens`. */
  tokensInContext: z.number(),
  contextTokens: z.number(),
  /** How many earlier messages the model did not see. */
  messagesLeftOut: z.number(),
  /** The labels of the last message's attachments that it saw only part of. */
  shortened: z.array(z.string()),
});
export type ChatReport = z.infer<typeof reportSchema>;
