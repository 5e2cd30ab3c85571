import { join } from "node:path";
import { buildFolder } from "../../scripts/paths";

export const modelFolder = join(buildFolder, "test-models");

export const modelPath = (name) => join(modelFolder, `${name}.gguf`);

/**
 * For tests in which real tokens do not matter. A full vocabulary is half of the time that an engine takes to start, and
 * Mesa's software device takes most of a second over its logits.
 */
export const SHORT_VOCABULARY = 4096;
export const withShortVocabulary = (architecture) => `${architecture}-short`;

/** One thread, since test files run side by side, and full prompts however slow that makes them. */
export const onCpu = (model = "dense-short") => ({
  "completion.model": modelPath(model),
  "completion.maxTokens": 8,
  "completion.shortPrompt": "never",
  "engine.backend": "cpu",
  "engine.threads": 1,
});
