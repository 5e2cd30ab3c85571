import { createHash } from "node:crypto";
import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { build } from "esbuild";
import { ARCHITECTURES, TINY } from "../../scripts/lib/architectures";
import { bundledVocabulary, cutVocabulary, writeRandomModel } from "../../scripts/lib/random-model";
import { writeStarter } from "../../scripts/lib/starter";
import { buildFolder, llamaSource, root } from "../../scripts/paths";
import { withShortVocabulary, modelFolder, modelPath, SHORT_VOCABULARY } from "./models";
import { REHEARSED_TEMPLATE } from "./rehearsed";

const recipePath = join(modelFolder, "recipe.sha256");

/** Of all that the models are made by: this file and what it imports, the libraries, and llama.cpp's vocabularies. */
async function hashRecipe() {
  const bundling = { bundle: true, packages: "external", platform: "node", format: "esm", write: false };
  const { outputFiles } = await build({ entryPoints: [import.meta.filename], ...bundling });
  const hash = createHash("sha256").update(outputFiles[0].contents);
  for (const pins of ["package-lock.json", "scripts/build/llama.ts"]) hash.update(readFileSync(join(root, pins)));
  return hash.digest("hex");
}

async function writeRandomModels() {
  const vocabulary = await bundledVocabulary("starcoder");
  const short = cutVocabulary(vocabulary, SHORT_VOCABULARY);
  for (const architecture of Object.keys(ARCHITECTURES)) {
    await writeRandomModel(modelPath(architecture), { architecture, shape: TINY, vocabulary });
    await writeRandomModel(modelPath(withShortVocabulary(architecture)), {
      architecture,
      shape: TINY,
      vocabulary: short,
    });
  }
}

async function writeStarters() {
  await writeStarter(modelPath("starter"));
  await writeStarter(modelPath("starter-rehearsed"), { chatTemplate: REHEARSED_TEMPLATE });
  const chatTemplate = readFileSync(join(llamaSource, "models/templates/Qwen-Qwen2.5-7B-Instruct.jinja"), "utf8");
  await writeStarter(modelPath("starter-with-tools"), { chatTemplate });
}

export async function setup() {
  // Each build leaves the bytecode of the one before it unused. See code-cache.cjs.
  rmSync(join(buildFolder, "code-cache"), { recursive: true, force: true });

  const recipe = await hashRecipe();
  if (existsSync(recipePath) && readFileSync(recipePath, "utf8") === recipe) return;
  rmSync(modelFolder, { recursive: true, force: true });
  mkdirSync(modelFolder, { recursive: true });
  await writeRandomModels();
  await writeStarters().then(
    () => writeFileSync(recipePath, recipe),
    (error) => console.warn(`No starter model: ${error.message}`),
  );
}
