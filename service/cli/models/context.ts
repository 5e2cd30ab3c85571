import { Configuration } from "../../app/configuration";
import { PilotlightError } from "../../base/errors";
import { createHome, findHome } from "../../base/home";
import type { ModelFile } from "../../models/gguf/model-file";
import { shardsOf } from "../../models/gguf/shards";
import { ModelChecker } from "../../models/store/checker";
import { type LibraryEntry, Library, realPathOf } from "../../models/store/library";
import { ModelStore } from "../../models/store/store";
import { MODEL_SETTINGS, type ModelSetting, type Outcome } from "../../protocol/models";
import { type Role, ROLES } from "../../protocol/roles";
import type { Settings } from "../../protocol/settings";
import { announceSettings } from "../after-change";
import { workerProgram } from "../worker-program";

export interface Flags {
  json?: boolean;
  role?: Role;
}

/** What every `models` command works with. None of it needs the service. */
export class ModelsContext implements AsyncDisposable {
  readonly home = findHome();
  readonly configuration = new Configuration(this.home);
  readonly settings: Settings = this.configuration.file.read().settings;
  readonly store = new ModelStore(this.home, this.settings["models.directory"]);
  readonly library = new Library(this.home, this.store);
  readonly checker = new ModelChecker(this.home.verdicts, workerProgram);

  /** The model's file, if llama.cpp can load it. */
  async loadableFile(entry: LibraryEntry): Promise<ModelFile> {
    const file = this.store.resolve(entry.path ?? entry.name, "completion");
    const problem = await this.checker.check(file);
    if (problem) throw new PilotlightError(problem.code, problem);
    return file;
  }

  /** The roles that this file is the model for, by a setting or by default, even if it cannot be loaded. */
  rolesOf(path: string): Role[] {
    return ROLES.filter((role) => this.resolvesTo(path, this.settings[`${role}.model`], role));
  }

  /** The settings that name this file. */
  settingsNaming(path: string): ModelSetting[] {
    return MODEL_SETTINGS.filter((key) => this.settings[key] !== "" && this.resolvesTo(path, this.settings[key]));
  }

  /** `role` matters only to an empty setting. */
  resolvesTo(path: string, setting: string, role: Role = "completion"): boolean {
    const located = this.store.locate(setting, role).path;
    return located !== undefined && realPathOf(shardsOf(located)[0]) === realPathOf(path);
  }

  /** The settings that make a newly added model the completion model, if there is none yet. */
  settingsToAdopt(path: string): Outcome["settings"] {
    return this.configuration.inspect().problem?.code === "no-model" ? { "completion.model": path } : {};
  }

  /** Writes the settings, and returns once a running service has seen them and the store. */
  async finish(outcome: Outcome, { json }: Flags): Promise<void> {
    createHome(this.home);
    this.configuration.file.write(outcome.settings, false);
    await announceSettings(this.home);
    console.log(json ? JSON.stringify(outcome) : outcome.message);
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.checker[Symbol.asyncDispose]();
  }
}
