import { isDeepStrictEqual } from "node:util";
import { Mutex } from "async-mutex";
import { type EngineTarget, explainEngineError, isModelFault, type RunningEngine } from "../engine/launch";
import { hasCode, PilotlightError } from "../protocol/errors";
import type { MemoryUse, SleepTier } from "../protocol/messages";
import type { Clock } from "./clock";
import { type IdleSettings, nextSleep } from "./idle-policy";

/** What is built on one engine and lives as long as it does. */
export interface Occupant {
  /** Saves its state before eviction. It brings back what it needs, when it needs it. */
  moveToHost(): Promise<void>;
}

export interface Loaded<T> {
  tier: "resident" | "evicted";
  running: RunningEngine;
  occupant: T;
  /** As of the last change of tier, so that reading it never waits for the engine. */
  memory: MemoryUse;
}

export type ResidencyState<T> = { tier: "released" } | Loaded<T>;

export interface ResidencyOptions<T, Target> {
  clock: Clock;
  idle: IdleSettings;
  launch: (target: EngineTarget) => Promise<RunningEngine>;
  moveIn: (running: RunningEngine, target: Target) => T;
  onChange: () => void;
}

/** Owns the engine and its tier. Changes of tier take turns, and wait for work in flight. */
export class Residency<T extends Occupant, Target extends EngineTarget = EngineTarget> {
  private current: ResidencyState<T> = { tier: "released" };
  private waking = false;
  private failure?: { target: EngineTarget; error: unknown };

  private readonly transitions = new Mutex();
  private readonly work = new Set<Promise<unknown>>();
  private idleSinceMs = 0;
  private idleTimer?: Disposable;
  private idle: IdleSettings;

  constructor(private readonly options: ResidencyOptions<T, Target>) {
    this.idle = options.idle;
  }

  get state(): ResidencyState<T> {
    return this.current;
  }

  get isWaking(): boolean {
    return this.waking;
  }

  /** Why the last attempt to run `target` failed, if none has succeeded since. */
  failureOf(target: EngineTarget): unknown {
    return isDeepStrictEqual(this.failure?.target, target) ? this.failure?.error : undefined;
  }

  /** Runs `job` with `target` resident, and keeps it so until the job ends. */
  async use<R>(target: Target, job: (occupant: T) => Promise<R>): Promise<R> {
    const failureBefore = this.failure;
    const { result } = await this.transitions.runExclusive(async () => {
      // Requests that waited on a failed load share its error rather than each loading again.
      const error = this.failureOf(target);
      if (error instanceof Error && (this.failure !== failureBefore || isModelFault(error))) throw error;
      const { running, occupant } = await this.reachResident(target);
      return { result: this.track(job(occupant).catch((error: unknown) => this.distrust(running, error))) };
    });
    return result;
  }

  /** Goes down to `tier`, if not already there or lower. */
  async sleep(tier: SleepTier): Promise<void> {
    await this.transitions.runExclusive(() => this.descend(tier));
  }

  /** Ends the engine now, failing any work in flight. */
  halt(): Promise<void> {
    return this.release();
  }

  /** Ends an engine that runs anything but `target`, so that a replaced model does not keep the card. */
  async retainOnly(target: EngineTarget): Promise<void> {
    await this.transitions.runExclusive(() => this.releaseUnless(target));
  }

  setIdleSettings(idle: IdleSettings): void {
    this.idle = idle;
    this.armIdleTimer();
  }

  private async reachResident(target: Target): Promise<Loaded<T>> {
    await this.releaseUnless(target);
    const from = this.current;
    if (from.tier === "resident") return from;

    this.waking = true;
    this.options.onChange();
    try {
      const resident = from.tier === "released" ? await this.load(target) : await this.restore(from);
      this.failure = undefined;
      this.current = resident;
      return resident;
    } catch (cause) {
      const error = explainEngineError(cause, target);
      this.failure = { target, error };
      throw error;
    } finally {
      this.waking = false;
      this.options.onChange();
    }
  }

  private async load(target: Target): Promise<Loaded<T>> {
    const running = await this.options.launch(target);
    void running.ended.then((error) => this.abandon(running, error));
    const memory = await running.engine.memoryUse();
    return { tier: "resident", running, occupant: this.options.moveIn(running, target), memory };
  }

  private async restore(from: Loaded<T>): Promise<Loaded<T>> {
    const { engine, context } = from.running;
    try {
      await engine.occupy(context);
      return { ...from, tier: "resident", memory: await engine.memoryUse() };
    } catch (error) {
      // A full card leaves the engine evicted and whole. After anything else it cannot be trusted.
      if (!hasCode(error, "memory-short")) await this.release();
      throw error;
    }
  }

  /** After an error that nobody foresaw, what the engine holds is unknown. The next request gets a new one. */
  private async distrust(running: RunningEngine, error: unknown): Promise<never> {
    if (!(error instanceof PilotlightError)) await this.abandon(running, error);
    throw error;
  }

  private async abandon(running: RunningEngine, error: unknown): Promise<void> {
    if (this.current.tier === "released" || this.current.running !== running) return;
    this.failure = { target: running.target, error };
    await this.release();
  }

  private async descend(tier: SleepTier): Promise<void> {
    await Promise.allSettled(this.work);
    const from = this.current;
    if (tier === "released") return this.release();
    if (from.tier !== "resident") return;
    try {
      await from.occupant.moveToHost();
      await from.running.engine.vacate();
      this.enter({ ...from, tier: "evicted", memory: await from.running.engine.memoryUse() });
    } catch {
      await this.release(); // the card comes back either way; only the cache is lost
    }
  }

  private async releaseUnless(target: EngineTarget): Promise<void> {
    if (this.current.tier === "released" || isDeepStrictEqual(this.current.running.target, target)) return;
    await this.descend("released");
  }

  private async release(): Promise<void> {
    const from = this.current;
    if (from.tier === "released") return;
    this.current = { tier: "released" };
    await from.running.stop();
    this.enter(this.current);
  }

  private enter(state: ResidencyState<T>): void {
    this.current = state;
    this.armIdleTimer();
    this.options.onChange();
  }

  private track<R>(job: Promise<R>): Promise<R> {
    const tracked = job.finally(() => {
      this.work.delete(tracked);
      this.idleSinceMs = this.options.clock.nowMs();
      this.armIdleTimer();
    });
    this.work.add(tracked);
    return tracked;
  }

  private armIdleTimer(): void {
    this.idleTimer?.[Symbol.dispose]();
    const next = nextSleep(this.current.tier, this.idle);
    if (!next) return;
    const { clock } = this.options;
    const since = this.idleSinceMs;
    this.idleTimer = clock.after(since + next.idleMs - clock.nowMs(), () => {
      void this.transitions.runExclusive(async () => {
        if (this.work.size === 0 && this.idleSinceMs === since) await this.descend(next.tier);
      });
    });
  }
}
