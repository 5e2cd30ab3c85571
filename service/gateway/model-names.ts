import { LRUCache } from "lru-cache";
import { Configuration } from "../app/configuration";
import { hasCode } from "../base/errors";
import type { Home } from "../base/home";
import { inspectModel, type ModelFile } from "../models/gguf/model-file";
import { Library, type LibraryEntry } from "../models/store/library";
import { ModelStore } from "../models/store/store";
import { type Role, ROLES } from "../protocol/roles";
import type { Settings } from "../protocol/settings";
import { ApiError } from "./errors";

/** For a client that must send a name, and wants whichever model the user has chosen. */
const DEFAULT = "default";
/** Looking through every program's folders takes too long to do for each key. */
const FOUND_MS = 10_000;
const NAMES_IN_ERROR = 20;

export interface NamedModel {
  /** Its name in the list, or its path where another has that name. */
  id: string;
  path: string;
  contextTokens: number;
}

/** The installed models, by the names that `pilotlight models list` shows. No request can name any other file. */
export class ModelNames {
  private readonly configuration: Configuration;
  private readonly found = new LRUCache<string, NamedModel>({ max: 64, ttl: FOUND_MS });

  constructor(private readonly home: Home) {
    this.configuration = new Configuration(home);
  }

  list(): NamedModel[] {
    const { settings } = this.configuration.file.read();
    return this.modelsOf(this.library(settings).entries(), settings);
  }

  /** The settings are read once, since the user may choose another model meanwhile. */
  find(name: string | undefined, role: "chat" | "completion"): NamedModel {
    let reading: Settings | undefined;
    const settings = (): Settings => (reading ??= this.configuration.file.read().settings);
    const wanted = name && name !== DEFAULT ? name : this.chosenFor(role, settings()).path;
    const model = this.found.get(wanted) ?? this.lookUp(wanted, settings());
    if (!this.found.has(wanted)) this.found.set(wanted, model);
    return model;
  }

  /** The chosen models come first, since many clients take the first. */
  private modelsOf(entries: LibraryEntry[], settings: Settings): NamedModel[] {
    const chosen = (["chat", ...ROLES] as const).flatMap((role) => this.fileOf(role, settings) ?? []);
    const completing = this.fileOf("completion", settings);
    const models = new Map<string, NamedModel>();
    for (const file of [...chosen, ...entries.flatMap(({ file }) => file ?? [])]) {
      if (models.has(file.identity)) continue;
      const { name } = entries.find((entry) => entry.file?.identity === file.identity) ?? file;
      const isTaken = [...models.values()].some(({ id }) => id.toLowerCase() === name.toLowerCase());
      const asked =
        settings[`engine.${file.identity === completing?.identity ? "contextTokens" : "chatContextTokens"}`];
      const contextTokens = Math.min(asked, file.trainedTokens);
      models.set(file.identity, { id: isTaken ? file.path : name, path: file.path, contextTokens });
    }
    return [...models.values()];
  }

  /** A role whose model cannot be used is only missing from the list. */
  private fileOf(role: Role, settings: Settings): ModelFile | undefined {
    try {
      return inspectModel(this.configuration.targetOf(settings, role).model.path).file;
    } catch {
      return undefined;
    }
  }

  /** With no chat model, the completion model is tried, as it may be an instruct model. */
  private chosenFor(role: "chat" | "completion", settings: Settings): { path: string } {
    try {
      return this.configuration.targetOf(settings, role).model;
    } catch (error) {
      if (role !== "chat" || settings["chat.model"] !== "" || !hasCode(error, "no-model")) throw error;
      return this.chosenFor("completion", settings);
    }
  }

  private lookUp(name: string, settings: Settings): NamedModel {
    const library = this.library(settings);
    const entries = library.entries();
    const models = this.modelsOf(entries, settings);
    const named = models.find(({ id, path }) => id.toLowerCase() === name.toLowerCase() || path === name);
    const [entry] = named ? [] : library.matching(name, entries);
    const model = named ?? models.find(({ id, path }) => path === entry?.path || id === entry?.name);
    if (model) return model;
    if (entry?.problem)
      throw new ApiError(400, "model_unsupported", `${entry.problem.problem} ${entry.problem.remedy}`);
    const names = [DEFAULT, ...models.slice(0, NAMES_IN_ERROR).map(({ id }) => id)].join(", ");
    const problem = `No model called ${JSON.stringify(name)} is installed.`;
    throw new ApiError(
      404,
      "model_not_found",
      `${problem} Choose from ${names}, or run \`pilotlight models pull\`.`,
      "model",
    );
  }

  private library(settings: Settings): Library {
    return new Library(this.home, new ModelStore(this.home, settings["models.directory"]));
  }
}
