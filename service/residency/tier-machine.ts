import type { Clock } from "../base/clock";
import { PilotlightError } from "../base/errors";
import { explainEngineError } from "../engine/explain";
import type { LaunchRequest, RunningEngine } from "../engine/launch";
import type { EngineTarget } from "../engine/placement";
import { RestartableEngine } from "../engine/restartable-engine";
import type { SleepTier } from "../protocol/tiers";
import {
  evict,
  evictWeights,
  type Loaded,
  type PooledModel,
  park,
  type Released,
  type Resident,
  restore,
  type TierState,
} from "./tiers";

/** The two clocks that show a suspend are not read at one instant. */
const SUSPEND_MS_MIN = 3000;

export interface TierMachineOptions<T, Target> {
  clock: Clock;
  launch: (order: LaunchRequest) => Promise<RunningEngine>;
  createModel: (engine: RestartableEngine, target: Target) => T;
  keepsHostCopy: (state: Loaded<T>) => boolean;
  /** The engine ended by itself or was abandoned, and its state is gone. */
  onLoss: (running: RunningEngine, error: unknown) => void;
}

/** Holds the current tier and makes the moves, which its owner must ask for one at a time. It never decides when. */
export class TierMachine<T extends PooledModel, Target extends EngineTarget> {
  private current: TierState<T> = { tier: "released" };
  private lastStop = Promise.resolve();

  constructor(private readonly options: TierMachineOptions<T, Target>) {}

  get state(): TierState<T> {
    return this.current;
  }

  /** A suspend may wipe the card's memory and break the driver's context, without a word to the process. */
  get hasSleptThroughSuspend(): boolean {
    const state = this.current;
    return state.tier !== "released" && this.options.clock.suspendedMs() - state.suspendedMs > SUSPEND_MS_MIN;
  }

  /** Goes up to `resident`. If that takes a new process, `standsIn` puts it on the CPU in place of the card. */
  async rise(target: Target, standsIn: boolean): Promise<Resident<T>> {
    const from = this.current;
    if (from.tier === "resident") return from;
    try {
      const resident = from.tier === "released" ? await this.load(from, target, standsIn) : await restore(from);
      if (this.current !== from) throw await resident.running.ended;
      void this.enter(resident);
      const { running } = resident;
      if (from.tier === "released") void running.ended.then((error) => this.abandon(running, error));
      return resident;
    } catch (error) {
      throw explainEngineError(error, target.model);
    }
  }

  /** Goes down to `tier`, if not already there or lower. If a move fails the card still comes back, without the cache. */
  async descend(tier: SleepTier): Promise<void> {
    const from = this.current;
    if (from.tier === "released") return this.lastStop;
    const isStale = this.hasSleptThroughSuspend;
    if (isStale && from.tier !== "evicted" && from.running.backend !== "cpu") return this.discard();
    try {
      const next = await this.lower(from, isStale ? "released" : tier);
      if (this.current === from) await this.enter(next);
    } catch {
      await this.discard();
    }
    await this.lastStop;
  }

  /** Ends the engine now and forgets all state. Safe at any time: a move that is under way fails. */
  discard(): Promise<void> {
    return this.enter({ tier: "released" });
  }

  /** Discards after a fault in `running`, unless another engine has already replaced it. */
  async abandon(running: RunningEngine, error: unknown): Promise<void> {
    if (this.current.tier === "released" || this.current.running !== running) return;
    const stopped = this.discard();
    this.options.onLoss(running, error);
    await stopped;
  }

  private async lower(from: Loaded<T>, tier: SleepTier): Promise<TierState<T>> {
    if (tier === "released") return park(from);
    if (from.tier === "evicted" || from.tier === tier) return from;
    const keepHostCopy = this.options.keepsHostCopy(from);
    return tier === "weights-evicted" && from.tier === "resident"
      ? evictWeights(from, keepHostCopy)
      : evict(from, keepHostCopy);
  }

  private async load(from: Released<T>, target: Target, standsIn: boolean): Promise<Resident<T>> {
    const { clock, launch, createModel } = this.options;
    await this.lastStop;
    const suspendedMs = clock.suspendedMs();
    const earlier = from.instance?.engine;
    const sendStates = earlier?.sendAhead.bind(earlier);
    const running = await launch({ target, standsIn, predecessor: earlier?.running, sendStates });
    try {
      const memory = await running.engine.memoryUse();
      if (this.current !== from) {
        const problem = "The engine was stopped while it loaded.";
        throw new PilotlightError("service-unavailable", { problem, remedy: "Try again; it starts by itself." });
      }
      const resident = { tier: "resident", running, memory, suspendedMs } as const;
      if (from.instance?.engine.moveTo(running)) return { ...resident, instance: from.instance };
      const engine = new RestartableEngine(running);
      return { ...resident, instance: { engine, model: createModel(engine, target) } };
    } catch (error) {
      await running.stop();
      throw error;
    }
  }

  private enter(next: TierState<T>): Promise<void> {
    const from = this.current;
    this.current = next;
    if (next.instance !== from.instance) from.instance?.engine[Symbol.dispose]();
    if (next.tier === "released" && from.tier !== "released") this.lastStop = from.running.stop();
    return this.lastStop;
  }
}
