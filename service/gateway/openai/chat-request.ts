// From the body of /v1/chat/completions to a conversation.
import * as z from "zod";
import { toolSchema } from "../../protocol/chat-schemas";
import { TOOLS_MAX } from "../../protocol/limits";
import { optional } from "../../protocol/optional";
import type { Generated, ServedConversation } from "../../protocol/serving";
import { invalid } from "../errors";
import { refuseCrossedBounds } from "./bounds";
import { optionsSchema, unsupported } from "./options";
import { checkFor } from "./schema-check";
import { forGrammar, type JsonSchema } from "./schemas";

const jsonObject = z.record(z.string(), z.unknown());

const content = z.union(
  [
    z.string(),
    z
      .array(z.object({ type: z.literal("text"), text: z.string() }))
      .transform((parts) => parts.map(({ text }) => text).join("\n")),
  ],
  { error: "It must be a text or a list of text parts, since Pilotlight takes no images, audio or files" },
);

const call = z.object({
  id: z.string(),
  type: z.literal("function").default("function"),
  function: z.object({ name: z.string(), arguments: z.string().transform((json) => json.trim() || "{}") }),
});

const message = z.discriminatedUnion("role", [
  z
    .object({ role: z.enum(["system", "developer"]), content })
    .transform((turn) => ({ ...turn, role: "system" as const })),
  z.object({ role: z.literal("user"), content }),
  z.object({
    role: z.literal("assistant"),
    content: optional(content).transform((text) => text ?? ""),
    reasoning_content: optional(z.string()),
    tool_calls: optional(z.array(call)).transform((calls) => (calls?.length ? calls : undefined)),
  }),
  z.object({ role: z.literal("tool"), content, tool_call_id: z.string() }),
]);

const tool = z.object({
  type: z.literal("function"),
  function: toolSchema
    .omit({ inputSchema: true })
    .extend({ parameters: optional(jsonObject), strict: optional(z.boolean()) }),
});

const responseFormat = z.discriminatedUnion("type", [
  z.object({ type: z.literal("text") }),
  z.object({ type: z.literal("json_object"), schema: optional(jsonObject) }),
  z.object({
    type: z.literal("json_schema"),
    json_schema: z.object({ schema: optional(jsonObject), strict: optional(z.boolean()) }),
  }),
]);

export const chatBodySchema = optionsSchema.extend({
  messages: z.array(message).min(1),
  tools: optional(z.array(tool).max(TOOLS_MAX)),
  tool_choice: optional(
    z.union([z.enum(["auto", "required", "none"]), z.object({ function: z.object({ name: z.string() }) })]),
  ),
  parallel_tool_calls: optional(z.boolean()),
  response_format: optional(responseFormat),
  json_schema: optional(jsonObject),
  reasoning_effort: optional(z.string()),
  chat_template_kwargs: optional(z.object({ enable_thinking: optional(z.boolean()) })),
  functions: unsupported((value) => Array.isArray(value) && value.length === 0),
});
type ChatBody = z.output<typeof chatBodySchema>;

export function conversationOf(body: ChatBody): ServedConversation {
  const { messages: turns, reasoning_effort: effort, parallel_tool_calls: parallelCalls = true } = body;
  const [before, last] = [turns.at(-2), turns.at(-1)];
  if (last?.role === "assistant" && (before?.role === "assistant" || last.tool_calls)) {
    throw invalid("messages", "They must end with a question, a tool's result, or the start of one answer.");
  }
  const toolUse = toolUseOf(body);
  const asked = schemaOf(body);
  if (asked) refuseCrossedBounds(asked, "response_format");
  const schema = asked && forGrammar(asked, "response_format");
  if (body.grammar && (schema ?? toolUse.tools.length > 0))
    throw invalid("grammar", "It cannot go with tools or a schema.");
  const thinking = body.chat_template_kwargs?.enable_thinking ?? (effort === undefined ? undefined : effort !== "none");
  return { kind: "conversation", turns, ...toolUse, parallelCalls, schema, thinking };
}

function toolUseOf({
  tools: given = [],
  tool_choice: choice = "auto",
}: ChatBody): Pick<ServedConversation, "tools" | "toolChoice"> {
  const tools = given.map(({ function: { name, description, parameters } }) => ({
    name,
    description,
    inputSchema: parameters,
  }));
  const allowed = typeof choice === "string" ? tools : tools.filter(({ name }) => name === choice.function.name);
  const toolChoice = typeof choice === "string" ? choice : "required";
  if (toolChoice === "required" && allowed.length === 0)
    throw invalid("tool_choice", 'It requires a tool that is not in "tools".');
  // Otherwise one odd tool would cost an agent all its others.
  for (const tool of toolChoice === "required" ? allowed : [])
    refuseCrossedBounds(tool.inputSchema ?? {}, `tools.${tools.indexOf(tool)}.function.parameters`);
  return { tools: allowed, toolChoice };
}

function schemaOf({ response_format: format, json_schema: bare }: ChatBody): JsonSchema | undefined {
  if (!bare && (!format || format.type === "text")) return undefined;
  const { schema } = format?.type === "json_schema" ? format.json_schema : format?.type === "json_object" ? format : {};
  // llama.cpp takes an empty schema for none.
  return [schema, bare].find((each) => each && Object.keys(each).length > 0) ?? { type: "object" };
}

/** A call is validated only if its tool is `strict`. An agent would rather tell the model its mistake than get an error. */
export function checkOf(body: ChatBody): (generated: Generated) => void {
  const { response_format: format, tools = [], messages } = body;
  const schema = schemaOf(body);
  const isLax = format?.type === "json_schema" && format.json_schema.strict === false;
  const checkText = schema && checkFor(schema, "response_format");
  const checkCalls = new Map(
    tools.map(({ function: { name, strict, parameters } }, index) => [
      name,
      strict && parameters ? checkFor(parameters, `tools.${index}.function.parameters`) : undefined,
    ]),
  );
  const last = messages.at(-1);
  return ({ text, toolCalls, ending }) => {
    for (const call of toolCalls ?? []) checkCalls.get(call.name)?.(call.arguments);
    if (!toolCalls && !isLax && ending === "complete")
      checkText?.((last?.role === "assistant" ? last.content : "") + text);
  };
}
