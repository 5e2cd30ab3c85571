import { existsSync, rmSync, writeFileSync } from "node:fs";
import type { ModelTarget } from "../backends/local/loaded-model";
import { PilotlightError, type Problem, problemOf } from "../base/errors";
import type { Home } from "../base/home";
import { ModelStore } from "../models/store/store";
import type { ModelSetting } from "../protocol/models";
import { isOptional, type Role } from "../protocol/roles";
import type { Settings } from "../protocol/settings";
import { SettingsFile } from "../settings/settings-file";

/** A chat's prompt differs from its last only after the end of a turn, where it has checkpoints anyway. */
const CHAT_CHECKPOINT_STEP_TOKENS = 8192;
const CONTEXT_TOKENS_MIN = 512;

/** What differs from role to role in how a model is loaded. */
interface RoleLoading {
  /** Absent if the role takes no draft model. */
  draftSetting?: ModelSetting;
  contextTokens: (settings: Settings, trainedTokens: number) => number;
  checkpointStepTokens: (settings: Settings) => number;
}

const ROLE_LOADING: Record<Role, RoleLoading> = {
  completion: {
    draftSetting: "engine.draftModel",
    contextTokens: (settings) => settings["engine.contextTokens"],
    checkpointStepTokens: (settings) => settings["cache.checkpointStepTokens"],
  },
  chat: {
    draftSetting: "engine.chatDraftModel",
    contextTokens: (settings, trainedTokens) =>
      Math.min(settings["engine.chatContextTokens"], Math.max(CONTEXT_TOKENS_MIN, trainedTokens)),
    checkpointStepTokens: () => CHAT_CHECKPOINT_STEP_TOKENS,
  },
  nextEdit: {
    contextTokens: (settings) => settings["engine.contextTokens"],
    checkpointStepTokens: (settings) => settings["cache.checkpointStepTokens"],
  },
};

export interface Inspection {
  settings?: Settings;
  target?: ModelTarget;
  /** What stands between the settings and a target. */
  problem?: Problem;
  warnings: string[];
}

/** What the user has asked for, as the disk has it now. */
export class Configuration {
  readonly file: SettingsFile;

  constructor(private readonly home: Home) {
    this.file = new SettingsFile(home.settings);
  }

  /** Kept on disk, since the service ends with the last window and the user's lease must not. */
  get isLentUntilResumed(): boolean {
    return existsSync(this.home.lentMarker);
  }

  set isLentUntilResumed(isLent: boolean) {
    if (isLent) writeFileSync(this.home.lentMarker, "");
    else rmSync(this.home.lentMarker, { force: true });
  }

  targetOf(settings: Settings, role: Role = "completion"): ModelTarget {
    const store = new ModelStore(this.home, settings["models.directory"]);
    const model = store.resolve(settings[`${role}.model`], role);
    const loading = ROLE_LOADING[role];
    const speculates = settings["engine.speculation"];
    const stepTokens = loading.checkpointStepTokens(settings);
    return {
      model,
      draft: speculates ? draftOf(store, settings, role) : undefined,
      speculates,
      ...(isOptional(role) && { evictsNone: true }),
      device: settings["engine.device"],
      kvType: settings["engine.kvType"],
      gpuBytes: settings["engine.gpuMemoryMiB"] * 2 ** 20,
      backend: settings["engine.backend"],
      threads: settings["engine.threads"],
      contextTokens: loading.contextTokens(settings, model.trainedTokens),
      gpuLayers: settings["engine.gpuLayers"],
      splitsAcrossGpus: settings["engine.splitAcrossGpus"],
      cache: {
        hostBytes: settings["cache.hostMiB"] * 2 ** 20,
        spareBuffers: settings["cache.spareBuffers"],
        checkpoints: { stepTokens, countMax: settings["cache.checkpointsMax"] },
      },
    };
  }

  /** As much as can be known, without throwing. */
  inspect(role: Role = "completion"): Inspection {
    let found: Inspection = { warnings: [] };
    try {
      const reading = this.file.read();
      found = reading;
      return { ...reading, target: this.targetOf(reading.settings, role) };
    } catch (error) {
      return { ...found, problem: problemOf(error) };
    }
  }
}

function draftOf(store: ModelStore, settings: Settings, role: Role): ModelTarget["draft"] {
  const key = ROLE_LOADING[role].draftSetting;
  if (!key || settings[key] === "") return undefined;
  try {
    return store.resolve(settings[key], role);
  } catch (error) {
    // The store's own remedies would replace the model, which is not at fault.
    throw new PilotlightError("bad-setting", {
      problem: `The draft model cannot be used. ${problemOf(error).problem}`,
      remedy: `Download it, or correct or remove "${key}".`,
    });
  }
}
