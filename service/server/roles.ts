import { hasCode, PilotlightError, type Problem, problemOf } from "../base/errors";
import { type Role, ROLES } from "../protocol/messages";
import type { Settings } from "../protocol/settings";
import type { Configuration } from "./configuration";
import type { ModelResidency, Steward } from "./steward";
import type { Workload, WorkloadTarget } from "./workload";

export interface Casting {
  residency: ModelResidency;
  /** Absent if no model can serve the role. */
  target?: WorkloadTarget;
  /** Why the model that the settings name is not the one that serves. */
  problem?: Problem;
}

interface Choice extends Pick<Casting, "target" | "problem"> {
  /** Changes with the setting, and with the file that it names. */
  key: string;
}

/** Which model, in which engine, serves each role. If a newly chosen one fails to load, the old one stays. */
export class Roles {
  private readonly provenPaths = new Map<Role, string>();
  private readonly refusals = new Map<Role, { key: string; problem: Problem }>();

  constructor(
    private readonly configuration: Pick<Configuration, "targetOf" | "file">,
    private readonly steward: Steward,
    private readonly onChange: () => void,
  ) {}

  /** Two roles that name one file share the completion engine. */
  cast(role: Role, settings: Settings): Casting {
    const { key, ...wanted } = this.choiceFor(role, settings);
    const refusal = this.refusals.get(role);
    const old = refusal?.key === key ? this.provenTarget(role, settings) : undefined;
    const { target, problem } = old ? { target: old, problem: refusal?.problem } : wanted;

    const completion = role === "completion" ? undefined : this.cast("completion", settings);
    const isShared = target && completion?.target?.model.identity === target.model.identity;
    return isShared ? { ...completion, problem } : { residency: this.steward.residencies[role], target, problem };
  }

  /** The request that finds a new model unloadable fails with the reason. Later ones get the old model. */
  async use<R>(
    role: Role,
    settings: Settings,
    job: (workload: Workload, interruption: AbortSignal) => Promise<R>,
    signal?: AbortSignal,
  ): Promise<R | undefined> {
    this.steward.configure(settings);
    const { residency, target, problem } = this.cast(role, settings);
    if (!target) throw this.refuse(role, settings, undefined, problem && new PilotlightError(problem.code, problem));

    const loaded = (workload: Workload, interruption: AbortSignal): Promise<R> => {
      this.provenPaths.set(role, target.model.path);
      return job(workload, interruption);
    };
    return residency.use(target, loaded, signal).catch((error: unknown) => {
      throw hasCode(error, "lent") ? error : this.refuse(role, settings, target, error);
    });
  }

  async anticipate(role: Role, settings: Settings): Promise<void> {
    const { residency, target } = this.cast(role, settings);
    if (!target) return;
    await this.steward.anticipate(residency, target);
    if (residency.state.tier === "resident") this.provenPaths.set(role, target.model.path);
  }

  /** Tries the chosen model, even if it failed before. */
  async load(role: Role): Promise<void> {
    this.refusals.delete(role);
    await this.use(role, this.configuration.file.read().settings, (workload, interruption) =>
      workload.warmUp(interruption),
    );
  }

  async unload(role: Role): Promise<void> {
    await this.cast(role, this.configuration.file.read().settings).residency.retainOnly(undefined);
  }

  /** Ends the engines that no role needs any more. A mistaken setting ends none. */
  follow(settings: Settings): void {
    this.steward.configure(settings);
    for (const role of ROLES) {
      // A model that is chosen again later gets a new chance.
      if (this.refusals.get(role)?.key !== this.choiceFor(role, settings).key) this.refusals.delete(role);
      const own = this.steward.residencies[role];
      const { residency, target } = this.cast(role, settings);
      if (target || settings[`${role}.model`] === "") void own.retainOnly(residency === own ? target : undefined);
    }
  }

  private choiceFor(role: Role, settings: Settings): Choice {
    try {
      const target = this.configuration.targetOf(settings, role);
      return { target, key: JSON.stringify(target) };
    } catch (error) {
      const problem = problemOf(error);
      return { problem, key: problem.problem };
    }
  }

  private provenTarget(role: Role, settings: Settings): WorkloadTarget | undefined {
    const path = this.provenPaths.get(role);
    return path === undefined ? undefined : this.choiceFor(role, { ...settings, [`${role}.model`]: path }).target;
  }

  /** Returns the error to report, having gone back to the old model if there is one. */
  private refuse(role: Role, settings: Settings, failed: WorkloadTarget | undefined, error: unknown): unknown {
    const old = this.provenTarget(role, settings);
    const isUnset = !failed && settings[`${role}.model`] === "";
    if (!old || isUnset || old.model.path === failed?.model.path) return error;
    const { code, problem, remedy } = problemOf(error);
    const refusal = new PilotlightError(code, {
      problem,
      remedy: `${remedy} Meanwhile ${old.model.name} stays in use.`,
    });
    this.refusals.set(role, { key: this.choiceFor(role, settings).key, problem: problemOf(refusal) });
    this.onChange();
    return refusal;
  }
}
