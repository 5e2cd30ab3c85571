import { join } from "node:path";
import { buildFolder } from "../../scripts/paths";

export const modelFolder = join(buildFolder, "test-models");

export const modelPath = (name) => join(modelFolder, `${name}.gguf`);

/** Mesa's software device takes most of a second over the logits of a full vocabulary, and comparing them is slow too. */
export const SHORT_VOCABULARY = 4096;
export const withShortVocabulary = (architecture) => `${architecture}-short`;

/** One thread, since test files run side by side. */
export const onCpu = (model = "dense") => ({
  "completion.model": modelPath(model),
  "completion.maxTokens": 8,
  "engine.backend": "cpu",
  "engine.threads": 1,
});
