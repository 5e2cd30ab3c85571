import { mkdirSync, rmSync } from "node:fs";
import { ARCHITECTURES, TINY } from "../../scripts/lib/architectures";
import { bundledVocabulary, writeRandomModel } from "../../scripts/lib/random-model";
import { writeStarter } from "../../scripts/lib/starter";
import { modelFolder, modelPath } from "./models";

const WRITTEN = "PILOTLIGHT_TEST_MODELS_WRITTEN";

// Both the service and the editor layer ask for this; the first does it.
export async function setup() {
  if (process.env[WRITTEN]) return;
  process.env[WRITTEN] = "1";
  rmSync(modelFolder, { recursive: true, force: true });
  mkdirSync(modelFolder, { recursive: true });

  const vocabulary = await bundledVocabulary("starcoder");
  for (const architecture of Object.keys(ARCHITECTURES)) {
    await writeRandomModel(modelPath(architecture), { architecture, shape: TINY, vocabulary });
  }
  await writeStarter(modelPath("starter")).catch((error) => console.warn(`No starter model: ${error.message}`));
}
