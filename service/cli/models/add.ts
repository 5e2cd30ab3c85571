import { statSync } from "node:fs";
import { resolve } from "node:path";
import { ggufsIn } from "../../models/store/elsewhere";
import { entryOf } from "../../models/store/library";
import type { ModelFile } from "../../models/gguf/model-file";
import { messageOf, PilotlightError } from "../../base/errors";
import { expandTilde } from "../../base/home";
import { Desk, type Flags } from "./desk";

const FOLDER_DEPTH = 5;

/** Remembers a file, or every model in a folder, where it is. */
export async function add(given: string, flags: Flags): Promise<void> {
  if (given === "")
    throw new PilotlightError("bad-argument", {
      problem: "The path is empty.",
      remedy: "Give a GGUF file, or a folder.",
    });
  await using desk = new Desk();
  const place = resolve(expandTilde(given));
  const isFolder = statSync(place, { throwIfNoEntry: false })?.isDirectory();
  const files: ModelFile[] = [];
  const skipped: string[] = [];
  for (const path of isFolder ? ggufsIn(place, FOLDER_DEPTH) : [place]) {
    try {
      files.push(await desk.loadable(entryOf({ path, source: "added" })));
    } catch (error) {
      if (!isFolder) throw error;
      skipped.push(error instanceof PilotlightError ? error.problem : messageOf(error));
    }
  }
  const [first] = files;
  if (!first) {
    throw new PilotlightError("model-missing", {
      problem: [`${place} has no model that Pilotlight can use.`, ...skipped].join(" "),
      remedy: "Give a GGUF language model, or a folder with some.",
    });
  }

  await desk.library.add(files.map(({ path }) => path));
  const settings = files.length === 1 ? desk.settingsToAdopt(first.path) : {};
  const message = [
    `Added ${files.map(({ name }) => name).join(", ")}, in place.`,
    ...("completion.model" in settings ? ["It is the completion model."] : []),
    ...skipped.map((problem) => `Skipped: ${problem}`),
  ].join("\n");
  await desk.conclude({ message, path: files.length === 1 ? first.path : undefined, settings }, flags);
}
