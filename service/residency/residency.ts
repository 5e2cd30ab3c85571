import { isDeepStrictEqual } from "node:util";
import { Mutex } from "async-mutex";
import { hasCode, PilotlightError } from "../base/errors";
import { describeHolders } from "../client/wording";
import { isBackendFault, isModelFault } from "../engine/explain";
import type { LaunchRequest, RunningEngine } from "../engine/launch";
import type { EngineTarget, GpuBudget } from "../engine/placement";
import type { SleepTier } from "../protocol/tiers";
import type { Activity } from "./activity";
import { Crashes } from "./crashes";
import type { Card } from "./gpu/card";
import { type IdleConditions, type IdleSettings, nextSleep, sleepsFrom } from "./idle-policy";
import { type BudgetMember, type MemoryBudget, reserveRoomToWake } from "./memory-budget";
import { keepsWeightsInRam, movesToCpu } from "./memory-policy";
import { TierMachine, type TierMachineOptions } from "./tier-machine";
import type { PooledModel, Resident, TierState } from "./tiers";

/** Someone who waits for the card goes before requests that wait for the model. */
const URGENT = 1;
/** An engine that takes longer to leave the card is stuck, and is ended with its cache. */
const LEAVE_WITHIN_MS = 20_000;

/** Why work is asked to end: the model is going to sleep or away, or only between the card and the CPU. */
export type Interruption = "ending" | "moving";

/** The use of a model, which does not move until this is disposed. */
export interface Hold<Model> extends Disposable {
  model: Model;
  /** Aborts, with an `Interruption` as its reason, when the model waits to move. Long work should then end. */
  interruption: AbortSignal;
}

export interface ResidencyOptions<Model, Target> extends Pick<
  TierMachineOptions<Model, Target>,
  "clock" | "launch" | "createModel"
> {
  card: Card;
  budget: MemoryBudget;
  activity: Pick<Activity, "isOnBattery" | "unfocusedSinceMs">;
  settings: () => IdleSettings;
  availableHostBytes: () => number;
  onChange: () => void;
}

/** Decides when one model moves, and where to. Moves happen one at a time, and wait until nobody holds the model. */
export class Residency<Model extends PooledModel, Target extends EngineTarget = EngineTarget> implements BudgetMember {
  readonly crashes: Crashes;
  /** The end of the last request, or the last sign that one was coming. */
  lastUsedMs = 0;
  evictsNone?: boolean;

  private readonly tiers: TierMachine<Model, Target>;
  private readonly lock = new Mutex();
  private readonly gpuBudget: GpuBudget;
  /** A promise for the end of each hold. Only `work` keeps the model awake. */
  private readonly work = new Set<Promise<void>>();
  private readonly backgroundWork = new Set<Promise<void>>();
  private interruption = new AbortController();
  private idleTimer?: Disposable;
  private wakingTarget?: Target;
  private failure?: { target: EngineTarget; error: unknown };
  private replacedPath?: string;

  constructor(private readonly options: ResidencyOptions<Model, Target>) {
    this.gpuBudget = options.budget.gpuBudgetFor(this);
    this.crashes = new Crashes(options.clock);
    this.tiers = new TierMachine({
      ...options,
      launch: (request) => this.launch({ ...request, budget: this.gpuBudget }),
      keepsHostCopy: ({ running, memory }) =>
        keepsWeightsInRam(options.settings(), running.devices, memory, options.availableHostBytes()),
      onLoss: ({ target, backend }, error) => {
        if (isBackendFault(error)) {
          this.crashes.note(target, backend);
          this.failure = { target, error };
        }
        this.announceTier();
      },
    });
  }

  get state(): TierState<Model> {
    return this.tiers.state;
  }

  get isWaking(): boolean {
    return this.wakingTarget !== undefined;
  }

  /** Whether it is waking, or held for a request. */
  get isBusy(): boolean {
    return this.isWaking || this.work.size > 0;
  }

  /** What it has loaded, in whichever tier, or is loading. */
  get loadedTarget(): EngineTarget | undefined {
    return this.wakingTarget ?? this.state.instance?.engine.running.target;
  }

  /** The tiers that it will go down to if nothing uses it. A busy one is taken to finish now. */
  get comingSleeps(): { tier: SleepTier; inMs: number }[] {
    const nowMs = this.options.clock.nowMs();
    const sleeps = this.isBusy
      ? sleepsFrom("resident", this.idleConditions(nowMs))
      : sleepsFrom(this.state.tier, this.idleConditions(this.lastUsedMs));
    return sleeps.map(({ tier, atMs }) => ({ tier, inMs: Math.max(0, atMs - nowMs) }));
  }

  /** Whether it has no state, and nothing is waiting to give it any. */
  get isUnused(): boolean {
    return !this.state.instance && !this.lock.isLocked();
  }

  /** The model file, if it changed under its engine. This stands until the new engine first sleeps. */
  get replacedModelPath(): string | undefined {
    return this.replacedPath;
  }

  /** Why the last attempt to run `target` failed, if none has succeeded since. */
  failureOf(target: EngineTarget): unknown {
    return isDeepStrictEqual(this.failure?.target, target) ? this.failure?.error : undefined;
  }

  /** Makes `target` resident and holds it there. Undefined if `signal` aborts first, but a load is never cancelled. */
  acquire(target: Target, signal?: AbortSignal): Promise<Hold<Model> | undefined> {
    const failureBefore = this.failure;
    return this.lock.runExclusive(async () => {
      if (signal?.aborted) return undefined;
      // Requests that waited on a failed load share its error rather than each loading again.
      const error = this.failureOf(target);
      if (error instanceof Error && (this.failure !== failureBefore || isModelFault(error))) throw error;
      await this.prepare(target);
      return this.hold(await this.reachResident(target), this.work, () => {
        this.noteUse();
        this.warmUp();
      });
    });
  }

  /** Undefined unless the model is at rest on its usual device. It neither wakes the model nor keeps it awake. */
  acquireIfAwake(): Hold<Model> | undefined {
    const { state } = this;
    if (state.tier !== "resident" || state.running.standsIn || this.lock.isLocked()) return undefined;
    return this.hold(state, this.backgroundWork);
  }

  /** Lets the model drop cached state, in whichever tier it is. An awake one keeps the buffers to use again. */
  tidy(dropState: (model: Model) => void): Promise<void> {
    return this.lock.runExclusive(async () => {
      const { tier, instance } = this.state;
      if (!instance) return;
      dropState(instance.model);
      // An engine that has died is dealt with where its end is heard.
      if (tier !== "resident") await instance.model.dropSpares().catch(() => undefined);
    });
  }

  /** The user is probably about to type. Wakes if that costs nobody anything. A failure shows in the status. */
  async anticipate(target: Target): Promise<void> {
    if (this.state.tier === "resident") this.noteUse();
    if (this.options.activity.isOnBattery) return;
    await this.lock.runExclusive(async () => {
      if (this.failureOf(target)) return;
      await this.prepare(target);
      if (this.options.card.isLent) return;
      await this.reachResident(target).catch(() => undefined);
      this.noteUse();
    });
    this.warmUp();
  }

  /** Has an engine that woke without its tokenizer load it. */
  async loadTokenizer(): Promise<void> {
    if (this.state.tier === "resident") await this.state.running.loadTokenizer?.();
  }

  /** Goes down to `tier`, if not already there or lower. */
  sleep(tier: SleepTier): Promise<void> {
    return this.lock.runExclusive(() => this.descend(tier, "ending"));
  }

  /** Resolves once nothing of ours is on the card. A CPU that stands in for it carries on. */
  async leaveCard(): Promise<void> {
    const isStandingIn = (): boolean => this.state.tier !== "released" && this.state.running.standsIn;
    using _deadline = this.options.clock.after(LEAVE_WITHIN_MS, () => {
      if (this.state.tier !== "released" && !isStandingIn()) void this.halt();
    });
    await this.lock.runExclusive(async () => {
      if (!isStandingIn()) await this.descend("released");
    }, URGENT);
  }

  /** Never waits for the lock, so two models that each want the other's room cannot block each other. */
  async evictIfIdle(): Promise<boolean> {
    const { state } = this;
    const isOnCard = (state.tier === "resident" || state.tier === "weights-evicted") && state.running.backend !== "cpu";
    if (!isOnCard || this.lock.isLocked() || this.work.size > 0) return false;
    await this.sleep("evicted");
    return true;
  }

  /** Ends the engine now, failing any work in flight. */
  async halt(): Promise<void> {
    await this.tiers.discard();
    this.announceTier();
  }

  /** Drops an engine and state that belong to anything but `target`, so that a replaced model does not keep the card. */
  retainOnly(target: EngineTarget | undefined): Promise<void> {
    return this.lock.runExclusive(() => this.discardUnless(target));
  }

  /** Resolves once the moves that have been asked for so far are made. */
  whenSettled(): Promise<void> {
    return this.lock.runExclusive(() => undefined);
  }

  /** Sets the timer for the next tier down. Call it when the settings or the user's activity have changed. */
  scheduleSleep(): void {
    const { clock } = this.options;
    this.idleTimer?.[Symbol.dispose]();
    this.idleTimer = undefined;
    const next = nextSleep(this.state.tier, this.idleConditions(this.lastUsedMs));
    if (!next) return;
    const timer = clock.after(next.atMs - clock.nowMs(), () => {
      void this.lock.runExclusive(async () => {
        // Anything that happened while this waited for the lock has set another timer.
        if (this.idleTimer === timer && this.work.size === 0) await this.descend(next.tier);
      });
    });
    this.idleTimer = timer;
  }

  private idleConditions(idleSinceMs: number): IdleConditions {
    const { settings, activity } = this.options;
    const { isOnBattery, unfocusedSinceMs } = activity;
    return { settings: settings(), idleSinceMs, unfocusedSinceMs, isOnBattery };
  }

  private hold(
    { running, instance: { model } }: Resident<Model>,
    holds: Set<Promise<void>>,
    onEnd?: () => void,
  ): Hold<Model> {
    let markEnded = (): void => undefined;
    const ended = new Promise<void>((resolve) => (markEnded = resolve));
    holds.add(ended);
    return {
      model,
      interruption: this.interruption.signal,
      [Symbol.dispose]: () => {
        if (!holds.delete(ended)) return;
        // Work that fails costs only itself, unless it leaves the engine in an unknown state.
        if (model.fault) void this.tiers.abandon(running, model.fault.error);
        markEnded();
        onEnd?.();
      },
    };
  }

  /** After the work that woke the model, which would otherwise wait for it. A failure shows in the status. */
  private warmUp(): void {
    void this.loadTokenizer();
    if (this.state.tier !== "resident" || !this.state.running.kernels?.warmUpSteps.length) return;
    const run = async (): Promise<void> => {
      using hold = this.acquireIfAwake();
      await hold?.model.warmUp(hold.interruption);
    };
    run().catch(() => undefined);
  }

  /** Finds out what has changed since the engine last ran: the target, the system, and who has the card. */
  private async prepare(target: Target): Promise<void> {
    this.evictsNone = target.evictsNone;
    await this.discardUnless(target);
    await this.options.card.recheckLeases();
    if (this.tiers.hasSleptThroughSuspend) await this.descend("released");
    if (this.wantsCard(target)) await this.options.card.lookOnce();
  }

  private wantsCard(target: EngineTarget): boolean {
    return (this.state.instance?.engine.running.usual?.backend ?? target.backend) !== "cpu";
  }

  private async reachResident(target: Target): Promise<Resident<Model>> {
    const { card } = this.options;
    if (card.isLent && !this.carriesOnWhileLent(target)) {
      throw new PilotlightError("lent", {
        problem: `The model is paused while the GPU is lent (${describeHolders(card.holders)}).`,
        remedy: 'To carry on with the CPU meanwhile, set "idle.whileLent" to "cpu".',
      });
    }

    const standsIn = this.wantsCard(target) && (!card.isUsable || this.crashes.detourFor(target) === "cpu");
    const { state } = this;
    if (state.tier !== "released" && state.running.standsIn !== standsIn) await this.descend("released");
    if (this.state.tier === "resident") return this.state;
    if (this.state.tier === "released") this.crashes.checkMayStart(target);

    this.wakingTarget = target;
    card.follow(this, "moving");
    this.options.onChange();
    try {
      const resident =
        standsIn || !this.wantsCard(target) ? await this.rise(target, standsIn) : await this.tryCard(target);
      this.failure = undefined;
      return resident;
    } catch (error) {
      this.failure = { target, error };
      throw error;
    } finally {
      this.wakingTarget = undefined;
      this.options.budget.endReservation(this);
      this.noteUse();
      this.announceTier();
    }
  }

  /** Starts the engine, on another compute back end if the usual one keeps crashing. It still reports `target`. */
  private async launch(request: LaunchRequest): Promise<RunningEngine> {
    const { target, standsIn, predecessor } = request;
    const backend = standsIn ? undefined : this.crashes.detourFor(target);
    try {
      if (!backend) return await this.options.launch(request);
      const alike = predecessor?.usual?.backend === backend ? predecessor : undefined;
      const running = await this.options.launch({ ...request, target: { ...target, backend }, predecessor: alike });
      return Object.assign(running, { target });
    } catch (error) {
      // A card that fails while loading is left at once, and has a back-off of its own.
      const isOnCpu = standsIn || !this.wantsCard(target);
      if (isOnCpu && hasCode(error, "engine-died", "backend-unavailable")) this.crashes.note(target, "cpu");
      else if (backend && hasCode(error, "backend-unavailable")) this.crashes.ruleOut(target, backend);
      throw error;
    }
  }

  private carriesOnWhileLent(target: Target): boolean {
    const settings = this.options.settings();
    const isOnCpu = !this.wantsCard(target) || (this.state.tier !== "released" && this.state.running.standsIn);
    return movesToCpu(settings, isOnCpu ? 0 : target.model.bytes, this.options.availableHostBytes());
  }

  /** A card that is too full, or lost, is left for the CPU. */
  private async tryCard(target: Target): Promise<Resident<Model>> {
    const { card } = this.options;
    const hasRunThere = this.state.instance?.engine.running.usual !== undefined;
    try {
      await this.makeRoomToWake();
      const resident = await this.rise(target, false);
      card.noteSuccess();
      return resident;
    } catch (error) {
      if (this.crashes.detourFor(target) === "cpu") return this.rise(target, true);
      // A back end that was never there is a mistake in the settings.
      if (
        isModelFault(error) ||
        hasCode(error, "over-budget", "runtime-unsuitable") ||
        (hasCode(error, "backend-unavailable") && !hasRunThere)
      )
        throw error;
      const resident = await this.rise(target, true);
      card.noteFailure(error);
      return resident;
    }
  }

  /** Evicts idle models until this one fits as it did before. If it still does not, a new process fits it afresh. */
  private async makeRoomToWake(): Promise<void> {
    const { state } = this;
    if (state.tier === "resident" || state.tier === "released") return;
    if (!(await reserveRoomToWake(state, this.gpuBudget).catch(() => false))) await this.tiers.descend("released");
  }

  /** A process that failed to wake is not asked again. What it holds is saved if it can be. */
  private async rise(target: Target, standsIn: boolean): Promise<Resident<Model>> {
    try {
      return await this.tiers.rise(target, standsIn);
    } catch (error) {
      await this.tiers.descend("released");
      throw error;
    }
  }

  private async endWork(reason: Interruption): Promise<void> {
    this.interruption.abort(reason);
    this.interruption = new AbortController();
    await Promise.all([...this.work, ...this.backgroundWork]);
  }

  private async descend(tier: SleepTier, reason: Interruption = "moving"): Promise<void> {
    await this.endWork(reason);
    if (this.state.tier === "resident") this.replacedPath = undefined;
    this.options.card.follow(this, "moving");
    await this.tiers.descend(tier);
    this.announceTier();
  }

  private async discardUnless(target: EngineTarget | undefined): Promise<void> {
    const old = this.state.instance?.engine.running.target;
    if (!old || isDeepStrictEqual(old, target)) return;
    await this.endWork("ending");
    const { path, identity } = target?.model ?? {};
    this.replacedPath = path === old.model.path && identity !== old.model.identity ? path : undefined;
    this.options.card.noteSuccess(); // what failed was another target
    await this.halt();
  }

  private announceTier(): void {
    const { state } = this;
    this.options.card.follow(this, state.tier !== "released" && state.running.backend !== "cpu" ? state : undefined);
    this.scheduleSleep();
    this.options.onChange();
  }

  private noteUse(): void {
    this.lastUsedMs = this.options.clock.nowMs();
    this.scheduleSleep();
  }
}
