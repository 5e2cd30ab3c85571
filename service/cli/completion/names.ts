// The values that a command's declaration cannot list: models, and the settings' keys and values.
import { Configuration } from "../../app/configuration";
import { findHome } from "../../base/home";
import { CATALOGUE } from "../../models/catalogue";
import { Library } from "../../models/store/library";
import { ModelStore } from "../../models/store/store";
import { SOURCE_TITLES } from "../../protocol/models";
import { isSettingKey, jsonSchemaOf, settingKeys, settingsSchema } from "../../protocol/settings";
import { namesModel } from "../config/paths";
import type { Candidate, Slot } from "./slot";

export interface Names {
  candidates: Candidate[];
  /** Whether a path may stand there too. */
  takesFiles: boolean;
}

export function namesFor({ command, operands: [key = ""], placeholder }: Slot): Names {
  if (placeholder === "NAME") return { candidates: modelsFor(command.name()), takesFiles: command.name() !== "pull" };
  if (placeholder === "KEY") return { candidates: keys(), takesFiles: false };
  if (placeholder !== "VALUE" || !isSettingKey(key)) return { candidates: [], takesFiles: false };
  if (namesModel(key)) return { candidates: modelsFor("use"), takesFiles: true };
  const { type, enum: choices = type === "boolean" ? [true, false] : [] } = jsonSchemaOf(key);
  return { candidates: choices.map((choice) => ({ value: String(choice) })), takesFiles: key === "models.directory" };
}

function keys(): Candidate[] {
  return settingKeys.map((value) => ({
    value,
    description: settingsSchema.shape[value].description?.split(/\.(?: |$)/)[0]?.replaceAll(/[*`]/g, ""),
  }));
}

/** It asks neither llama.cpp nor the hub. */
function modelsFor(command: string): Candidate[] {
  const home = findHome();
  const directory = new Configuration(home).inspect().settings?.["models.directory"];
  const library = new Library(home, new ModelStore(home, directory));
  const unfinished = library.unfinished().map(({ name }) => ({ value: name, description: "unfinished download" }));
  if (command === "pull") {
    return [...CATALOGUE.map(({ name, summary }) => ({ value: name, description: summary })), ...unfinished];
  }
  const here = library
    .entries()
    .filter(({ path, file }) => (command === "remove" ? path : file))
    .map(({ name, source }) => ({ value: name, description: SOURCE_TITLES[source] }));
  return command === "remove" ? [...here, ...unfinished] : here;
}
