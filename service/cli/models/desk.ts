import { ModelChecker } from "../../models/checker";
import { type Entry, Library, realPathOf } from "../../models/library";
import type { ModelFile } from "../../models/model-file";
import { ModelStore } from "../../models/store";
import { PilotlightError } from "../../protocol/errors";
import { createHome, findHome } from "../../protocol/home";
import { type Role, ROLES, WriteSettings } from "../../protocol/messages";
import type { Outcome } from "../../protocol/models";
import type { Settings } from "../../protocol/settings";
import { Configuration } from "../../server/configuration";
import { withRunningService } from "../service-client";
import { workerProgram } from "../worker-program";

export interface Flags {
  json?: boolean;
  role?: Role;
}

/** What every `models` command works with. None of it needs the service. */
export class Desk implements AsyncDisposable {
  readonly home = findHome();
  readonly configuration = new Configuration(this.home);
  readonly settings: Settings = this.configuration.file.read().settings;
  readonly store = new ModelStore(this.home, this.settings["models.directory"]);
  readonly library = new Library(this.home, this.store);
  readonly checker = new ModelChecker(this.home.verdicts, workerProgram);

  /** The model's file, if llama.cpp can load it. */
  async loadable(entry: Entry): Promise<ModelFile> {
    const file = this.store.resolve(entry.path ?? entry.name, "completion");
    const problem = await this.checker.check(file);
    if (problem) throw new PilotlightError(problem.code, problem);
    return file;
  }

  /** The real path of each role's model, even one that cannot be loaded. */
  pathsInUse(): Map<Role, string | undefined> {
    const pathOf = (role: Role): string | undefined => this.store.locate(this.settings[`${role}.model`], role).path;
    return new Map(
      ROLES.map((role) => [role, pathOf(role)] as const).map(([role, path]) => [role, path && realPathOf(path)]),
    );
  }

  /** Makes a new model the completion model if there is none, since that is why it was got. */
  settingsToAdopt(path: string): Outcome["settings"] {
    return this.configuration.inspect().problem?.code === "no-model" ? { "completion.model": path } : {};
  }

  /** Writes the settings, and returns once a running service has seen them and the store. */
  async conclude(outcome: Outcome, { json }: Flags): Promise<void> {
    createHome(this.home);
    this.configuration.file.write(outcome.settings, false);
    await withRunningService((connection) => connection.sendRequest(WriteSettings, { values: {} }));
    console.log(json ? JSON.stringify(outcome) : outcome.message);
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.checker[Symbol.asyncDispose]();
  }
}
