import { isDeepStrictEqual } from "node:util";
import type { Clock } from "../base/clock";
import type { LaunchRequest, RunningEngine } from "../engine/launch";
import type { EngineTarget } from "../engine/placement";
import type { RestartableEngine } from "../engine/restartable-engine";
import { parseSettings, type Settings } from "../protocol/settings";
import type { SleepTier } from "../protocol/tiers";
import type { Activity } from "./activity";
import { Card } from "./gpu/card";
import { CardWatch, type CardWatchOptions } from "./gpu/card-watch";
import { MemoryBudget } from "./memory-budget";
import { Residency } from "./residency";
import type { PooledModel } from "./tiers";

/** All that the service knows of the computer that it runs on. Tests pass a fake one. */
export interface Machine {
  clock: Clock;
  launch: (request: LaunchRequest) => Promise<RunningEngine>;
  readCards: CardWatchOptions["read"];
  availableHostBytes: () => number;
  isOnBattery: () => Promise<boolean>;
}

export interface ModelPoolOptions<Model, Target> {
  machine: Machine;
  activity: Activity;
  /** `hostShare` says how much of the host budget this model may use just now. */
  createModel: (engine: RestartableEngine, target: Target, hostShare: (budgetBytes: number) => number) => Model;
  onChange: () => void;
}

/** The local models, one to a file, which share one card and one memory budget. It knows nothing of roles. */
export class ModelPool<Model extends PooledModel = PooledModel, Target extends EngineTarget = EngineTarget> {
  readonly card: Card;
  /** The last valid settings, which stay in force while settings.json is broken. */
  settings: Settings = parseSettings({}, "the defaults");

  private readonly byPath = new Map<string, Residency<Model, Target>>();
  private readonly budget = new MemoryBudget(() => this.all);
  private readonly watch: CardWatch;

  constructor(private readonly options: ModelPoolOptions<Model, Target>) {
    const { machine, activity, onChange } = options;
    this.watch = new CardWatch({
      clock: machine.clock,
      settings: this.settings,
      read: machine.readCards,
      onChange: () => {
        if (this.watch.programs.length > 0) void this.leaveCard();
        onChange();
      },
    });
    this.card = new Card(machine.clock, this.watch, onChange);
    activity.events.on("changed", () => {
      this.warnOfCrashes();
      this.rescheduleSleep();
    });
  }

  get all(): Residency<Model, Target>[] {
    return [...this.byPath.values()];
  }

  /** Undefined if the pool has no entry for the target's file. */
  find(target: Target): Residency<Model, Target> | undefined {
    return this.byPath.get(target.model.path);
  }

  /** The entry for the target's file. A new one starts released, and loads when it is first acquired. */
  residencyOf(target: Target): Residency<Model, Target> {
    const residency = this.find(target) ?? this.createResidency();
    this.byPath.set(target.model.path, residency);
    return residency;
  }

  /** Wakes the model for a request that is likely to come, unless that would drain a battery. */
  async anticipate(target: Target): Promise<void> {
    await this.options.activity.readPower();
    await this.residencyOf(target).anticipate(target);
  }

  configure(settings: Settings): void {
    if (isDeepStrictEqual(settings, this.settings)) return;
    this.settings = settings;
    this.watch.configure(settings);
    this.rescheduleSleep();
  }

  /** Starts to unload every model but these. Of two targets with one file, the first counts. */
  retainOnly(targets: Target[]): void {
    for (const [path, residency] of this.byPath) {
      const wanted = targets.find(({ model }) => model.path === path);
      void residency.retainOnly(wanted).then(async () => {
        if (wanted) return;
        await residency.whenSettled();
        // A request from before the change may have loaded it again. It then goes next time.
        if (residency.isUnused && this.byPath.get(path) === residency) this.byPath.delete(path);
      });
    }
  }

  async sleep(tier: SleepTier): Promise<void> {
    await Promise.all(this.all.map((residency) => residency.sleep(tier)));
  }

  /** Resolves once nothing of ours is on the card. */
  async leaveCard(): Promise<void> {
    await Promise.all(this.all.map((residency) => residency.leaveCard()));
  }

  /** Ends every engine now. */
  async halt(): Promise<void> {
    await Promise.all(this.all.map((residency) => residency.halt()));
  }

  /** Lets each loaded model drop cached state, without waking it. */
  async tidy(dropState: (model: Model) => void): Promise<void> {
    await Promise.all(this.all.map((residency) => residency.tidy(dropState)));
    this.options.onChange();
  }

  /** The user asks for another try. */
  forgetCrashes(): void {
    for (const { crashes } of this.all) crashes.forget();
  }

  private createResidency(): Residency<Model, Target> {
    const { machine, activity, createModel, onChange } = this.options;
    const residency: Residency<Model, Target> = new Residency({
      clock: machine.clock,
      launch: machine.launch,
      availableHostBytes: machine.availableHostBytes,
      card: this.card,
      budget: this.budget,
      activity,
      settings: () => this.settings,
      createModel: (engine, target) =>
        createModel(engine, target, (budgetBytes) => this.budget.hostBytesFor(residency, budgetBytes)),
      onChange: () => {
        void activity.readPower();
        this.warnOfCrashes();
        onChange();
      },
    });
    return residency;
  }

  private rescheduleSleep(): void {
    for (const residency of this.all) residency.scheduleSleep();
  }

  private warnOfCrashes(): void {
    for (const { crashes } of this.all) if (crashes.warning) this.options.activity.warnOnce(crashes.warning);
  }
}
