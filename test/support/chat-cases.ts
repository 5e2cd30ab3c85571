import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { TINY } from "../../scripts/lib/architectures";
import { bundledVocabulary, writeRandomModel } from "../../scripts/lib/random-model";
import { llamaSource } from "../../scripts/paths";

/** Of those in llama.cpp's source. */
export const TEMPLATES = [
  "Qwen-Qwen2.5-7B-Instruct",
  "Qwen-Qwen3-0.6B",
  "Qwen3.5-4B",
  "Qwen3-Coder",
  "meta-llama-Llama-3.1-8B-Instruct",
  "google-gemma-2-2b-it",
  "google-gemma-4-31B-it",
  "microsoft-Phi-3.5-mini-instruct",
  "mistralai-Mistral-Nemo-Instruct-2407",
  "ibm-granite-granite-4.0",
  "GLM-4.6",
];

export const SYSTEM = "Be brief.";
export const MESSAGES = [
  { role: "user", text: "What does `{{ x }}` mean in 日本語?\n\tAnd 'this'?" },
  { role: "assistant", text: "A variable:\n\n```py\nx = 1\n```" },
  { role: "user", text: "Thanks & goodbye" },
];

export const TOOLS = [
  {
    name: "read",
    description: 'Reads a "file".\nLines count from 1.',
    inputSchema: {
      type: "object",
      properties: {
        path: { type: "string", description: "Where it is" },
        line: { type: "integer", description: "The first" },
      },
      required: ["path"],
    },
  },
  { name: "list", description: "Lists 日本語 too.", inputSchema: { type: "object", properties: {} } },
];
export const TOOL_MESSAGES = [
  { role: "user", text: "What is in a.py?" },
  {
    role: "assistant",
    text: "",
    parts: [
      { type: "thinking", text: "I should look." },
      { type: "toolCall", id: "call00001", name: "read", input: { path: 'a "b".py', line: 2 } },
    ],
  },
  { role: "user", text: "", parts: [{ type: "toolResult", callId: "call00001", text: "x = '<b>'\n\ty = 2" }] },
];
/** The same for a server. It is written out, so that our own conversion is tested too. */
export const TOOL_REQUEST = {
  tools: TOOLS.map(({ inputSchema: parameters, ...rest }) => ({ type: "function", function: { ...rest, parameters } })),
  messages: [
    { role: "system", content: SYSTEM },
    { role: "user", content: "What is in a.py?" },
    {
      role: "assistant",
      content: "",
      reasoning_content: "I should look.",
      tool_calls: [
        {
          id: "call00001",
          type: "function",
          function: { name: "read", arguments: '{"path":"a \\"b\\".py","line":2}' },
        },
      ],
    },
    { role: "tool", tool_call_id: "call00001", name: "read", content: "x = '<b>'\n\ty = 2" },
  ],
};
export const TOOL_TEMPLATES = [
  "Qwen-Qwen3-0.6B",
  "Qwen3.5-4B",
  "meta-llama-Llama-3.1-8B-Instruct",
  "google-gemma-4-31B-it",
  "openai-gpt-oss-120b",
  "Mistral-Small-3.2-24B-Instruct-2506",
  "ibm-granite-granite-4.0",
  "GLM-4.6",
  "ByteDance-Seed-OSS",
];

export const ALL_TEMPLATES = readdirSync(join(llamaSource, "models", "templates")).flatMap(
  (name) => /^(.*)\.jinja$/.exec(name)?.[1] ?? [],
);

export const templatePath = (name) => join(llamaSource, "models", "templates", `${name}.jinja`);

/** Reading one takes most of a second. */
const vocabularies = {};

export async function writeChatModel(path, architecture, template, vocabularyName = "qwen2") {
  const vocabulary = {
    ...(await (vocabularies[vocabularyName] ??= bundledVocabulary(vocabularyName))),
    "tokenizer.chat_template": readFileSync(templatePath(template), "utf8"),
  };
  return writeRandomModel(path, { architecture, shape: TINY, vocabulary });
}
