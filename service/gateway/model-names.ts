import { LRUCache } from "lru-cache";
import { Configuration } from "../app/configuration";
import type { Home } from "../base/home";
import { inspectModel, type ModelFile } from "../models/gguf/model-file";
import { Library, type LibraryEntry } from "../models/store/library";
import { ModelStore } from "../models/store/store";
import { type Role, ROLES } from "../protocol/roles";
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

  /** The chosen models come first, since many clients take the first. */
  list(entries: LibraryEntry[] = this.library().entries(), also: ModelFile[] = []): NamedModel[] {
    const { settings } = this.configuration.file.read();
    const chosen = (["chat", ...ROLES] as const).flatMap((role) => this.fileOf(role) ?? []);
    const completing = this.fileOf("completion");
    const models = new Map<string, NamedModel>();
    for (const file of [...chosen, ...also, ...entries.flatMap(({ file }) => file ?? [])]) {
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

  find(name: string | undefined, role: "chat" | "completion"): NamedModel {
    const chosen = name && name !== DEFAULT ? undefined : this.chosenFor(role).path;
    const wanted = chosen ?? String(name);
    // The user may choose another model between the two readings of the settings.
    const model = this.found.get(wanted) ?? this.lookUp(wanted, chosen ? [inspectModel(chosen).file] : []);
    if (!this.found.has(wanted)) this.found.set(wanted, model);
    return model;
  }

  private fileOf(role: Role): ModelFile | undefined {
    const { target } = this.configuration.inspect(role);
    return target && inspectModel(target.model.path).file;
  }

  /** With no chat model, the completion model is tried, as it may be an instruct model. */
  private chosenFor(role: "chat" | "completion"): { path: string } {
    const { configuration } = this;
    const { settings } = configuration.file.read();
    const hasNone = role === "chat" && configuration.inspect(role).problem?.code === "no-model";
    return configuration.targetOf(settings, hasNone && settings["chat.model"] === "" ? "completion" : role).model;
  }

  private lookUp(name: string, also: ModelFile[]): NamedModel {
    const library = this.library();
    const entries = library.entries();
    const models = this.list(entries, also);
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

  private library(): Library {
    const { settings } = this.configuration.file.read();
    return new Library(this.home, new ModelStore(this.home, settings["models.directory"]));
  }
}
