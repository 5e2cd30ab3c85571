import { join } from "node:path";
import { TINY } from "../../scripts/lib/architectures";
import { seeded } from "../../scripts/lib/random";
import { bundledVocabulary, withCoderMarkers, writeRandomModel } from "../../scripts/lib/random-model";
import { sampleSource } from "./editing";

const random = seeded(11);
const long = () => sampleSource(random, 300);

/** The text, and its unfinished word: Pilotlight takes that off the prompt, so llama-server is asked without it. */
export const INFILL_CASES = {
  "start of a line": ["import os\n▮\nprint(os.name)\n", ""],
  "empty file": ["▮", ""],
  "indented blank line": ["if ok:\n\t\t▮\nelse:\n", "\t\t"],
  "inside a call": ["total = add(1, val▮)\nprint(total)", " val"],
  "both sides cut to the window": [`${long()}result = compute(alpha, bet▮) + 1\n${long()}`, " bet"],
  "both sides cut to their lines": [`${"a\n".repeat(400)}x = 1▮\n${"b\n".repeat(100)}`, "1"],
};

/** StarCoder has a repository marker. Qwen2.5-Coder's also has a file separator, and here a start token too. */
export async function writeInfillModel(folder, name) {
  const bundled = await bundledVocabulary(name);
  const vocabulary =
    name === "qwen2" ? { ...withCoderMarkers(bundled), "tokenizer.ggml.add_bos_token": true } : bundled;
  return writeRandomModel(join(folder, `infill-${name}.gguf`), { architecture: "dense", shape: TINY, vocabulary });
}
