import { existsSync, rmSync, writeFileSync } from "node:fs";
import { ModelStore } from "../models/store";
import { type Problem, problemOf } from "../protocol/errors";
import type { Home } from "../protocol/home";
import type { Role } from "../protocol/messages";
import type { Settings } from "../protocol/settings";
import { SettingsFile } from "./settings-file";
import type { WorkloadTarget } from "./workload";

export interface Inspection {
  settings?: Settings;
  target?: WorkloadTarget;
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

  /** Kept on disk, since the service ends with the last window and the user's word must not. */
  get isLentUntilResumed(): boolean {
    return existsSync(this.home.lentMarker);
  }

  set isLentUntilResumed(isLent: boolean) {
    if (isLent) writeFileSync(this.home.lentMarker, "");
    else rmSync(this.home.lentMarker, { force: true });
  }

  targetOf(settings: Settings, role: Role = "completion"): WorkloadTarget {
    return {
      model: new ModelStore(this.home, settings["models.directory"]).resolve(settings[`${role}.model`], role),
      device: settings["engine.device"],
      kvType: settings["engine.kvType"],
      gpuBytes: settings["engine.gpuMemoryMiB"] * 2 ** 20,
      backend: settings["engine.backend"],
      threads: settings["engine.threads"],
      contextTokens: settings["engine.contextTokens"],
      gpuLayers: settings["engine.gpuLayers"],
      splitsAcrossGpus: settings["engine.splitAcrossGpus"],
      cache: {
        hostBytes: settings["cache.hostMiB"] * 2 ** 20,
        spareBuffers: settings["cache.spareBuffers"],
        checkpoints: { stepTokens: settings["cache.checkpointStepTokens"], countMax: settings["cache.checkpointsMax"] },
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
