import { statSync } from "node:fs";
import { dirname, resolve } from "node:path";
import { globSync } from "tinyglobby";
import { messageOf, PilotlightError } from "../../base/errors";
import { expandTilde } from "../../base/home";
import type { ModelFile } from "../../models/gguf/model-file";
import { explainLocalSafetensors } from "../../models/gguf/safetensors";
import { entryOf } from "../../models/store/library";
import { ggufsIn } from "../../models/store/other-programs";
import { ModelsContext, type Flags } from "./context";

const FOLDER_DEPTH = 5;

/** Remembers a file, or every model in a folder, where it is. */
export async function add(given: string, flags: Flags): Promise<void> {
  if (given === "") {
    throw new PilotlightError("bad-argument", {
      problem: "The path is empty.",
      remedy: "Give a GGUF file, or a folder.",
    });
  }
  await using context = new ModelsContext();
  const place = resolve(expandTilde(given));
  const isFolder = statSync(place, { throwIfNoEntry: false })?.isDirectory();
  const files: ModelFile[] = [];
  const skipped: string[] = [];
  for (const path of isFolder ? ggufsIn(place, FOLDER_DEPTH) : [place]) {
    try {
      files.push(await context.loadableFile(entryOf({ path, source: "added" })));
    } catch (error) {
      if (!isFolder) throw error;
      skipped.push(error instanceof PilotlightError ? error.problem : messageOf(error));
    }
  }
  const [first] = files;
  if (!first) {
    throw (
      (skipped.length === 0 ? explainSafetensorsIn(place) : undefined) ??
      new PilotlightError("model-missing", {
        problem: [`${place} has no model that Pilotlight can use.`, ...skipped].join(" "),
        remedy: "Give a GGUF language model, or a folder with some.",
      })
    );
  }

  await context.library.add(files.map(({ path }) => path));
  const settings = files.length === 1 ? context.settingsToAdopt(first.path) : {};
  const message = [
    `Added ${files.map(({ name }) => name).join(", ")}, in place.`,
    ...("completion.model" in settings ? ["It is the completion model."] : []),
    ...skipped.map((problem) => `Skipped: ${problem}`),
  ].join("\n");
  await context.finish({ message, path: files.length === 1 ? first.path : undefined, settings }, flags);
}

/** Of the nearest one, since a training run keeps its checkpoints in folders beneath the finished model. */
function explainSafetensorsIn(folder: string): PilotlightError | undefined {
  const options = { cwd: folder, absolute: true, deep: FOLDER_DEPTH, expandDirectories: false };
  const folders = globSync("**/*.safetensors", options).map((file) => resolve(dirname(file)));
  const [nearest] = folders.sort((a, b) => a.length - b.length);
  return nearest === undefined ? undefined : explainLocalSafetensors(nearest);
}
