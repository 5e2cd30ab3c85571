import { mkdirSync, rmSync } from "node:fs";
import { ARCHITECTURES, TINY } from "../../scripts/lib/architectures";
import { bundledVocabulary, cutVocabulary, writeRandomModel } from "../../scripts/lib/random-model";
import { writeStarter } from "../../scripts/lib/starter";
import { withShortVocabulary, modelFolder, modelPath, SHORT_VOCABULARY } from "./models";

const WRITTEN = "PILOTLIGHT_TEST_MODELS_WRITTEN";

// Both the service and the editor layer ask for this; the first does it.
export async function setup() {
  if (process.env[WRITTEN]) return;
  process.env[WRITTEN] = "1";
  rmSync(modelFolder, { recursive: true, force: true });
  mkdirSync(modelFolder, { recursive: true });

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
  await writeStarter(modelPath("starter")).catch((error) => console.warn(`No starter model: ${error.message}`));
}
