import { isDeepStrictEqual } from "node:util";
import { Mutex } from "async-mutex";
import { isBackendFault, isModelFault } from "../engine/explain";
import type { LaunchOrder, RunningEngine } from "../engine/launch";
import type { EngineTarget, Neighbour } from "../engine/placement";
import { hasCode, PilotlightError } from "../base/errors";
import { describeHolders } from "../client/wording";
import type { SleepTier } from "../protocol/messages";
import type { Card } from "./gpu/card";
import { Crashes } from "./crashes";
import { type IdleConditions, type IdleSettings, nextSleep } from "./idle-policy";
import { keepsWeightsInRam, movesToCpu } from "./memory-policy";
import { budgetedBytesAt, hasRoomToWake } from "./room";
import { TierMachine, type TierMachineOptions } from "./tier-machine";
import type { Occupant, Resident, TierState } from "./tiers";

/** Someone who waits for the card goes before requests that wait for the model. */
const URGENT = 1;
/** An engine that takes longer to leave the card is stuck, and is ended with its cache. */
const LEAVE_WITHIN_MS = 20_000;

/** Why work is asked to end: the model is going to sleep or away, or only between the card and the CPU. */
export type Interruption = "ending" | "moving";

type Work<T, R> = (occupant: T, interruption: AbortSignal) => Promise<R>;

export interface ResidencyOptions<T, Target> extends Pick<
  TierMachineOptions<T, Target>,
  "clock" | "launch" | "moveIn"
> {
  card: Card;
  neighbour: Neighbour;
  settings: IdleSettings;
  availableHostBytes: () => number;
  onChange: () => void;
}

/** Decides when the model moves, and where to. Moves take turns, and wait for work in flight. */
export class Residency<T extends Occupant, Target extends EngineTarget = EngineTarget> implements Neighbour {
  readonly crashes: Crashes;

  private readonly tiers: TierMachine<T, Target>;
  private readonly turns = new Mutex();
  private readonly work = new Set<Promise<unknown>>();
  private readonly chores = new Set<Promise<unknown>>();
  private interruption = new AbortController();
  private conditions: IdleConditions;
  private idleTimer?: Disposable;
  private waking = false;
  private failure?: { target: EngineTarget; error: unknown };
  private replacedPath?: string;

  constructor(private readonly options: ResidencyOptions<T, Target>) {
    this.conditions = { settings: options.settings, idleSinceMs: 0, isOnBattery: false };
    this.crashes = new Crashes(options.clock);
    this.tiers = new TierMachine({
      ...options,
      launch: (order) => this.launch({ ...order, neighbour: options.neighbour }),
      keepsHostCopy: ({ running, memory }) =>
        keepsWeightsInRam(this.conditions.settings, running.devices, memory, options.availableHostBytes()),
      onLoss: ({ target, backend }, error) => {
        if (isBackendFault(error)) {
          this.crashes.note(target, backend);
          this.failure = { target, error };
        }
        this.settle();
      },
    });
  }

  get state(): TierState<T> {
    return this.tiers.state;
  }

  get isWaking(): boolean {
    return this.waking;
  }

  /** The model file, if it changed under its engine. This stands until the new engine first sleeps. */
  get replacedModelPath(): string | undefined {
    return this.replacedPath;
  }

  /** Why the last attempt to run `target` failed, if none has succeeded since. */
  failureOf(target: EngineTarget): unknown {
    return isDeepStrictEqual(this.failure?.target, target) ? this.failure?.error : undefined;
  }

  /**
   * Runs `job` with `target` resident, and keeps it so until the job ends. A load that has begun is never cancelled.
   * A long job should end when its signal aborts, with an `Interruption` as the reason.
   */
  async use<R>(target: Target, job: Work<T, R>, signal?: AbortSignal): Promise<R | undefined> {
    const failureBefore = this.failure;
    const { result } = await this.turns.runExclusive(async () => {
      if (signal?.aborted) return {};
      // Requests that waited on a failed load share its error rather than each loading again.
      const error = this.failureOf(target);
      if (error instanceof Error && (this.failure !== failureBefore || isModelFault(error))) throw error;
      await this.prepare(target);
      const resident = await this.reachResident(target);
      return { result: this.track(this.runOn(resident, job).finally(() => this.warmUp())) };
    });
    return result;
  }

  /** Runs `chore` only if the model is at rest on its usual device. It neither wakes the model nor keeps it awake. */
  async useIfAwake<R>(chore: Work<T, R>): Promise<R | undefined> {
    const { state } = this;
    if (state.tier !== "resident" || state.running.standsIn || this.turns.isLocked()) return undefined;
    const outcome = this.runOn(state, chore);
    this.chores.add(outcome);
    return outcome.finally(() => this.chores.delete(outcome));
  }

  /** Lets the occupant retire state, wherever it is. An awake model keeps the buffers to use again. */
  tidy(retire: (occupant: T) => void): Promise<void> {
    return this.turns.runExclusive(async () => {
      const { tier, tenancy } = this.state;
      if (!tenancy) return;
      retire(tenancy.occupant);
      // An engine that has died is dealt with where its end is heard.
      if (tier !== "resident") await tenancy.occupant.dropSpares().catch(() => undefined);
    });
  }

  /** The user is probably about to type. Wakes if that costs nobody anything. A failure shows in the status. */
  async anticipate(target: Target): Promise<void> {
    if (this.state.tier === "resident") this.touch();
    if (this.conditions.isOnBattery) return;
    await this.turns.runExclusive(async () => {
      if (this.failureOf(target)) return;
      await this.prepare(target);
      if (this.options.card.isLent) return;
      await this.reachResident(target).catch(() => undefined);
      this.touch();
    });
    this.warmUp();
  }

  /** Goes down to `tier`, if not already there or lower. */
  sleep(tier: SleepTier): Promise<void> {
    return this.turns.runExclusive(() => this.descend(tier, "ending"));
  }

  /** Resolves once nothing of ours is on the card. A CPU that stands in for it carries on. */
  async leaveCard(): Promise<void> {
    const isStandingIn = (): boolean => this.state.tier !== "released" && this.state.running.standsIn;
    using _deadline = this.options.clock.after(LEAVE_WITHIN_MS, () => {
      if (this.state.tier !== "released" && !isStandingIn()) void this.halt();
    });
    await this.turns.runExclusive(async () => {
      if (!isStandingIn()) await this.descend("released");
    }, URGENT);
  }

  budgetedBytes(): number {
    return budgetedBytesAt(this.state);
  }

  /** Never waits for a turn, so two models that each want the other's room cannot block each other. */
  async evictIfIdle(): Promise<boolean> {
    const { state } = this;
    const isOnCard = (state.tier === "resident" || state.tier === "weights-evicted") && state.running.backend !== "cpu";
    if (!isOnCard || this.turns.isLocked() || this.work.size > 0) return false;
    await this.sleep("evicted");
    return true;
  }

  /** Ends the engine now, failing any work in flight. */
  async halt(): Promise<void> {
    await this.tiers.discard();
    this.settle();
  }

  /** Drops an engine and state that belong to anything but `target`, so that a replaced model does not keep the card. */
  retainOnly(target: EngineTarget | undefined): Promise<void> {
    return this.turns.runExclusive(() => this.discardUnless(target));
  }

  updateConditions(change: Partial<IdleConditions>): void {
    this.conditions = { ...this.conditions, ...change };
    this.armIdleTimer();
  }

  /** After the work that woke the model, which would otherwise wait for it. A failure shows in the status. */
  private warmUp(): void {
    if (this.state.tier !== "resident" || !this.state.running.kernels?.warmUpSteps.length) return;
    this.useIfAwake((occupant, interruption) => occupant.warmUp(interruption)).catch(() => undefined);
  }

  /** Work that fails costs only itself, unless it leaves the engine in an unknown state. The next request then gets a new one. */
  private async runOn<R>({ running, tenancy: { occupant } }: Resident<T>, work: Work<T, R>): Promise<R> {
    try {
      return await work(occupant, this.interruption.signal);
    } finally {
      if (occupant.fault) await this.tiers.abandon(running, occupant.fault.error);
    }
  }

  /** Finds out what has changed since the engine last ran: the target, the system, and who has the card. */
  private async prepare(target: Target): Promise<void> {
    await this.discardUnless(target);
    await this.options.card.recheckLeases();
    if (this.tiers.hasSleptThroughSuspend) await this.descend("released");
    if (this.wantsCard(target)) await this.options.card.lookOnce();
  }

  private wantsCard(target: EngineTarget): boolean {
    return (this.state.tenancy?.engine.running.usual?.backend ?? target.backend) !== "cpu";
  }

  private async reachResident(target: Target): Promise<Resident<T>> {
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

    this.waking = true;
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
      this.waking = false;
      this.touch();
      this.settle();
    }
  }

  /** To all else, an engine on a detour has the target that was asked for. */
  private async launch(order: LaunchOrder): Promise<RunningEngine> {
    const { target, standsIn, predecessor } = order;
    const backend = standsIn ? undefined : this.crashes.detourFor(target);
    try {
      if (!backend) return await this.options.launch(order);
      const alike = predecessor?.usual?.backend === backend ? predecessor : undefined;
      const running = await this.options.launch({ ...order, target: { ...target, backend }, predecessor: alike });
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
    const { settings } = this.conditions;
    const isOnCpu = !this.wantsCard(target) || (this.state.tier !== "released" && this.state.running.standsIn);
    return movesToCpu(settings, isOnCpu ? 0 : target.model.bytes, this.options.availableHostBytes());
  }

  /** A card that is too full, or lost, is left for the CPU. */
  private async tryCard(target: Target): Promise<Resident<T>> {
    const { card } = this.options;
    const hasRunThere = this.state.tenancy?.engine.running.usual !== undefined;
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

  /** If the card no longer has room for the model as it was, a new process fits it afresh. */
  private async makeRoomToWake(): Promise<void> {
    const { state } = this;
    if (state.tier === "resident" || state.tier === "released") return;
    const { neighbour } = this.options;
    const hasRoom = (): Promise<boolean> => hasRoomToWake(state, neighbour).catch(() => false);
    if ((await hasRoom()) || ((await neighbour.evictIfIdle()) && (await hasRoom()))) return;
    await this.tiers.descend("released");
  }

  /** A process that failed to wake is not asked again. What it holds is saved if it can be. */
  private async rise(target: Target, standsIn: boolean): Promise<Resident<T>> {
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
    await Promise.allSettled([...this.work, ...this.chores]);
  }

  private async descend(tier: SleepTier, reason: Interruption = "moving"): Promise<void> {
    await this.endWork(reason);
    if (this.state.tier === "resident") this.replacedPath = undefined;
    this.options.card.follow(this, "moving");
    await this.tiers.descend(tier);
    this.settle();
  }

  private async discardUnless(target: EngineTarget | undefined): Promise<void> {
    const old = this.state.tenancy?.engine.running.target;
    if (!old || isDeepStrictEqual(old, target)) return;
    await this.endWork("ending");
    const { path, identity } = target?.model ?? {};
    this.replacedPath = path === old.model.path && identity !== old.model.identity ? path : undefined;
    this.options.card.noteSuccess(); // what failed was another target
    await this.halt();
  }

  private settle(): void {
    const { state } = this;
    this.options.card.follow(this, state.tier !== "released" && state.running.backend !== "cpu" ? state : undefined);
    this.armIdleTimer();
    this.options.onChange();
  }

  private track<R>(job: Promise<R>): Promise<R> {
    const tracked = job.finally(() => {
      this.work.delete(tracked);
      this.touch();
    });
    this.work.add(tracked);
    return tracked;
  }

  private touch(): void {
    this.updateConditions({ idleSinceMs: this.options.clock.nowMs() });
  }

  private armIdleTimer(): void {
    const { clock } = this.options;
    this.idleTimer?.[Symbol.dispose]();
    this.idleTimer = undefined;
    const armed = nextSleep(this.state.tier, this.conditions);
    if (!armed) return;
    const timer = clock.after(armed.atMs - clock.nowMs(), () => {
      void this.turns.runExclusive(async () => {
        // Anything that happened while this waited its turn has armed another.
        if (this.idleTimer === timer && this.work.size === 0) await this.descend(armed.tier);
      });
    });
    this.idleTimer = timer;
  }
}
