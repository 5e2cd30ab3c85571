// What `pilotlight serve` sends: its part of schemas.ts.
import * as z from "zod";
import { toolSchema } from "./chat-schemas";
import { TOOLS_MAX } from "./limits";
import { optional } from "./optional";

const TURNS_MAX = 10_000;
export const QUOTED_FILES_MAX = 256;

/** As the setting `chat.model` takes it. */
const model = z.string().min(1).max(10_000);

export const stopsSchema = z.array(z.string().max(1000)).max(64);

export const samplingSchema = z.object({
  temperature: optional(z.number().min(0).max(100)),
  topK: optional(z.int32().min(0)),
  topP: optional(z.number().min(0).max(1)),
  minP: optional(z.number().min(0).max(1)),
  repeatPenalty: optional(z.number().min(0.01).max(100)),
  frequencyPenalty: optional(z.number().min(-2).max(2)),
  presencePenalty: optional(z.number().min(-2).max(2)),
});

const turnSchema = z.object({
  role: z.enum(["system", "user", "assistant", "tool"]),
  content: z.string(),
  reasoning_content: optional(z.string()),
  tool_calls: z
    .array(
      z.object({
        id: z.string(),
        type: z.literal("function"),
        function: z.object({ name: z.string(), arguments: z.string() }),
      }),
    )
    .optional(),
  tool_call_id: optional(z.string()),
});

const conversationSchema = z.object({
  kind: z.literal("conversation"),
  /** If the last is the assistant's, the model goes on from its end. */
  turns: z.array(turnSchema).min(1).max(TURNS_MAX),
  tools: z.array(toolSchema).max(TOOLS_MAX).default([]),
  toolChoice: z.enum(["auto", "required", "none"]).default("auto"),
  parallelCalls: z.boolean().default(true),
  /** In place of `chat.thinking`. */
  thinking: optional(z.boolean()),
  /** A JSON Schema for the answer's text. */
  schema: optional(z.record(z.string(), z.unknown())),
});

const promptSchema = z.discriminatedUnion("kind", [
  conversationSchema,
  /** The client has applied its own template, so a marker's text stands for that marker. */
  z.object({ kind: z.literal("text"), text: z.string() }),
  z.object({ kind: z.literal("tokens"), tokens: z.array(z.int().min(0)) }),
  z.object({ kind: z.literal("gap"), prefix: z.string(), suffix: z.string() }),
]);

export const generateParamsSchema = z.object({
  /** Names the request in progress notifications. */
  id: z.string().max(200),
  model,
  prompt: promptSchema,
  /** Thinking included. Without it, only the context limits the answer. */
  maxTokens: optional(z.int().min(1)),
  stops: stopsSchema.default([]),
  seed: optional(z.number()),
  sampling: samplingSchema.default({}),
  /** GBNF for the whole output. */
  grammar: optional(z.string().min(1)),
});
export type GenerateParams = z.output<typeof generateParamsSchema>;
export type ServedPrompt = GenerateParams["prompt"];
export type ServedConversation = z.output<typeof conversationSchema>;

export const infillParamsSchema = z.object({
  model,
  prefix: z.string(),
  suffix: z.string(),
  /** Parts of other files, the oldest first. */
  quoted: z.array(z.object({ path: z.string().max(10_000), text: z.string() })).max(QUOTED_FILES_MAX),
  /** Where a quote with a relative path is looked for. */
  folders: optional(z.array(z.string().max(10_000)).max(1000)),
  /** With 0 it only prepares for a later request that quotes the same. */
  maxTokens: optional(z.int().min(0)),
  /** After this long, the suggestion ends with its line. */
  writingMs: optional(z.number().min(0)),
});
export type InfillParams = z.output<typeof infillParamsSchema>;
export type Quote = InfillParams["quoted"][number];
