import { hasCode, PilotlightError, type Problem, problemOf } from "../base/errors";
import type { EngineTarget } from "../engine/placement";
import type { Role } from "../protocol/roles";
import type { Settings } from "../protocol/settings";
import type { ModelPool } from "./model-pool";
import type { Hold, Residency } from "./residency";
import type { PooledModel } from "./tiers";

export interface Assignment<Target> {
  /** Absent if no model can serve the role. */
  target?: Target;
  /** Why the model that the settings name is not the one that serves. */
  problem?: Problem;
}

/** What the settings ask for. */
interface Choice<Target> extends Assignment<Target> {
  /** Changes with the setting, and with the file that it names. */
  key: string;
}

export interface RolesOptions<Model extends PooledModel, Target extends EngineTarget> {
  /** Where several name one file, the first of them decides how it is loaded. */
  roles: readonly Role[];
  pool: ModelPool<Model, Target>;
  /** Throws if the settings name no usable model for the role. */
  targetOf: (settings: Settings, role: Role) => Target;
  onChange: () => void;
}

/** Maps roles onto the pool's models. If a newly chosen model fails to load, the role keeps its old one. */
export class Roles<Model extends PooledModel = PooledModel, Target extends EngineTarget = EngineTarget> {
  /** The last file that each role loaded successfully. */
  private readonly provenPaths = new Map<Role, string>();
  private readonly failedChoices = new Map<Role, { key: string; problem: Problem }>();
  /** Each role's last target. It stays through a mistaken setting, so that a typing error unloads nothing. */
  private readonly lastTargets = new Map<Role, Target>();
  /** Ends when the models that a role has given up are unloaded. No other role waits for that. */
  private readonly unloading = new Map<Role, Promise<void>>();

  /** Models that a client uses in place of a role's own. One that several use is here once for each. */
  private readonly guests = new Set<{ role: Role; model: string }>();
  /** The last good settings, since a guest may leave while the file is broken. */
  private followed?: Settings;

  constructor(private readonly options: RolesOptions<Model, Target>) {}

  assignmentOf(role: Role, settings: Settings): Assignment<Target> {
    const { roles } = this.options;
    const own = this.ownAssignmentOf(role, settings);
    if (!own.target) return own;
    for (const earlier of roles.slice(0, roles.indexOf(role))) {
      const lastTarget = isUnset(earlier, settings) ? undefined : this.lastTargets.get(earlier);
      const { target = lastTarget } = this.ownAssignmentOf(earlier, settings);
      if (target?.model.identity === own.target.model.identity) return { target, problem: own.problem };
    }
    return own;
  }

  /** The pool's entry for the model that serves the role, or that last did. */
  residencyOf(
    role: Role,
    { target = this.lastTargets.get(role) }: Assignment<Target> = {},
  ): Residency<Model, Target> | undefined {
    return target && this.options.pool.find(target);
  }

  /**
   * Wakes the role's model, and keeps it awake until the result is disposed. Undefined if `signal` aborts first.
   * The request that finds a new model unloadable fails with the reason. Later ones get the old model.
   */
  async acquire(role: Role, settings: Settings, signal?: AbortSignal): Promise<Hold<Model> | undefined> {
    const { pool } = this.options;
    pool.configure(settings);
    const { target, problem } = this.assignmentOf(role, settings);
    if (!target) throw this.fallBack(role, settings, undefined, problem && new PilotlightError(problem.code, problem));
    if (!this.isServing(role, target)) await this.makeRoomFor(role, settings);
    try {
      const hold = await pool.residencyOf(target).acquire(target, signal);
      if (hold) this.provenPaths.set(role, target.model.path);
      return hold;
    } catch (error) {
      throw hasCode(error, "lent") ? error : this.fallBack(role, settings, target, error);
    }
  }

  /**
   * Keeps another model in the pool beside the role's own, until the result is disposed. It loads when it is first
   * acquired. Throws if there is no such model.
   */
  invite(role: Role, model: string, settings: Settings): Disposable {
    this.guestTarget(role, model, settings);
    const guest = { role, model };
    this.guests.add(guest);
    return { [Symbol.dispose]: () => this.guests.delete(guest) && this.follow(this.followed ?? settings) };
  }

  /** As `acquire`, for a model that has been invited. Its failure is no role's, and no other model stands in. */
  async acquireGuest(
    role: Role,
    model: string,
    settings: Settings,
    signal?: AbortSignal,
  ): Promise<Hold<Model> | undefined> {
    const { pool } = this.options;
    pool.configure(settings);
    const target = this.guestTarget(role, model, settings);
    return pool.residencyOf(target).acquire(target, signal);
  }

  /** For background work, which neither wakes the model nor keeps it awake. */
  acquireIfAwake(role: Role, settings: Settings): Hold<Model> | undefined {
    const { target } = this.assignmentOf(role, settings);
    return target && this.options.pool.find(target)?.acquireIfAwake();
  }

  /** Wakes the model for a request that is likely to come. A failure shows in the status. */
  async anticipate(role: Role, settings: Settings): Promise<void> {
    const { pool } = this.options;
    const { target } = this.assignmentOf(role, settings);
    if (!target) return;
    if (!this.isServing(role, target)) await this.makeRoomFor(role, settings);
    await pool.anticipate(target);
    if (pool.find(target)?.state.tier === "resident") this.provenPaths.set(role, target.model.path);
  }

  /** The user asks for the chosen model, so it is tried even if it failed or crashed before. */
  async load(role: Role, settings: Settings): Promise<void> {
    this.failedChoices.delete(role);
    this.options.pool.forgetCrashes();
    using hold = await this.acquire(role, settings);
    await hold?.model.warmUp(hold.interruption);
    await this.residencyOf(role, this.assignmentOf(role, settings))?.loadTokenizer();
  }

  async unload(role: Role, settings: Settings): Promise<void> {
    await this.residencyOf(role, this.assignmentOf(role, settings))?.retainOnly(undefined);
  }

  /** Starts to unload the models that no role needs any more. */
  follow(settings: Settings): void {
    const { roles, pool } = this.options;
    pool.configure(settings);
    this.followed = settings;
    const before = new Map(this.lastTargets);
    const current: Target[] = [];
    for (const role of roles) {
      // A model that is chosen again later gets a new chance.
      if (this.failedChoices.get(role)?.key !== this.choiceFor(role, settings).key) this.failedChoices.delete(role);
      const { target } = this.assignmentOf(role, settings);
      if (target) {
        current.push(target);
        this.lastTargets.set(role, target);
      } else if (isUnset(role, settings)) this.lastTargets.delete(role);
    }

    const retained = [...current, ...this.lastTargets.values(), ...this.guestTargets(settings)];
    pool.retainOnly(retained);
    for (const [role, old] of before) {
      if (retained.some(({ model }) => model.path === old.model.path)) continue;
      this.unloading.set(
        role,
        Promise.all([this.unloading.get(role), pool.find(old)?.whenSettled()]).then(() => undefined),
      );
    }
  }

  private guestTargets(settings: Settings): Target[] {
    return [...this.guests].flatMap(({ role, model }) => {
      try {
        return this.guestTarget(role, model, settings);
      } catch {
        return []; // its file has gone, as its client's next request will hear
      }
    });
  }

  /** A file that a role has is shared as it is loaded. Any other does without the draft model, which is for the role's own. */
  guestTarget(role: Role, model: string, settings: Settings): Target {
    const { roles, targetOf } = this.options;
    const own = targetOf(
      { ...settings, [`${role}.model`]: model, "engine.draftModel": "", "engine.chatDraftModel": "" },
      role,
    );
    const assigned = roles.map((other) => this.assignmentOf(other, settings).target);
    return assigned.find((target) => target?.model.identity === own.model.identity) ?? own;
  }

  /** A model that this role's new one replaces must have gone first. */
  private async makeRoomFor(role: Role, settings: Settings): Promise<void> {
    this.follow(settings);
    await this.unloading.get(role);
  }

  /** If not, a load may follow. */
  private isServing(role: Role, target: Target): boolean {
    const isUnchanged = this.lastTargets.get(role)?.model.path === target.model.path;
    return isUnchanged && this.options.pool.find(target)?.state.tier === "resident";
  }

  /** The role's assignment if it shared no model with another. */
  private ownAssignmentOf(role: Role, settings: Settings): Assignment<Target> {
    const { key, target, problem } = this.choiceFor(role, settings);
    const failure = this.failedChoices.get(role);
    const old = failure?.key === key ? this.provenTarget(role, settings) : undefined;
    return old ? { target: old, problem: failure?.problem } : { target, problem };
  }

  private choiceFor(role: Role, settings: Settings): Choice<Target> {
    try {
      const target = this.options.targetOf(settings, role);
      return { target, key: JSON.stringify(target) };
    } catch (error) {
      const problem = problemOf(error);
      return { problem, key: problem.problem };
    }
  }

  private provenTarget(role: Role, settings: Settings): Target | undefined {
    const path = this.provenPaths.get(role);
    return path === undefined ? undefined : this.choiceFor(role, { ...settings, [`${role}.model`]: path }).target;
  }

  /** Goes back to the role's old model, if it has one. Returns the error to report. */
  private fallBack(role: Role, settings: Settings, failed: Target | undefined, error: unknown): unknown {
    const old = this.provenTarget(role, settings);
    if (!old || (!failed && isUnset(role, settings)) || old.model.path === failed?.model.path) return error;
    const { code, problem, remedy } = problemOf(error);
    const failure = new PilotlightError(code, {
      problem,
      remedy: `${remedy} Meanwhile ${old.model.name} stays in use.`,
    });
    this.failedChoices.set(role, { key: this.choiceFor(role, settings).key, problem: problemOf(failure) });
    this.options.onChange();
    return failure;
  }
}

function isUnset(role: Role, settings: Settings): boolean {
  return settings[`${role}.model`] === "";
}
