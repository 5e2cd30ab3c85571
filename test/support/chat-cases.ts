import { readFileSync } from "node:fs";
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
