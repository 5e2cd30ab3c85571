// What `pilotlight serve` sends: its part of schemas.ts.
import * as z from "zod";
import { toolSchema } from "./chat-schemas";
import { TOOLS_MAX } from "./limits";

const TURNS_MAX = 10_000;
const QUOTED_FILES_MAX = 256;

/** As the setting `chat.model` takes it. */
const model = z.string().min(1).max(10_000);

export const stopsSchema = z.array(z.string().max(1000)).max(64);

export const samplingSchema = z
  .object({
    temperature: z.number().min(0).max(100),
    topK: z.int32().min(0),
    topP: z.number().min(0).max(1),
    minP: z.number().min(0).max(1),
    repeatPenalty: z.number().min(0.01).max(100),
    frequencyPenalty: z.number().min(-2).max(2),
    presencePenalty: z.number().min(-2).max(2),
  })
  .partial();

const turnSchema = z.object({
  role: z.enum(["system", "user", "assistant", "tool"]),
  content: z.string(),
  reasoning_content: z.string().optional(),
  tool_calls: z
    .array(
      z.object({
        id: z.string(),
        type: z.literal("function"),
        function: z.object({ name: z.string(), arguments: z.string() }),
      }),
    )
    .optional(),
  tool_call_id: z.string().optional(),
});

const conversationSchema = z.object({
  kind: z.literal("conversation"),
  /** If the last is the assistant's, the model goes on from its end. */
  turns: z.array(turnSchema).min(1).max(TURNS_MAX),
  tools: z.array(toolSchema).max(TOOLS_MAX).default([]),
  toolChoice: z.enum(["auto", "required", "none"]).default("auto"),
  parallelCalls: z.boolean().default(true),
  /** In place of `chat.thinking`. */
  thinking: z.boolean().optional(),
  /** A JSON Schema for the answer's text. */
  schema: z.record(z.string(), z.unknown()).optional(),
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
  maxTokens: z.int().min(1).optional(),
  stops: stopsSchema.default([]),
  seed: z.number().optional(),
  sampling: samplingSchema.default({}),
  /** GBNF for the whole output. */
  grammar: z.string().min(1).optional(),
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
  /** With 0 it only prepares for a later request that quotes the same. */
  maxTokens: z.int().min(0).optional(),
  /** After this long, the suggestion ends with its line. */
  writingMs: z.number().min(0).optional(),
});
export type InfillParams = z.output<typeof infillParamsSchema>;
