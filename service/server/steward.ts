import { isDeepStrictEqual } from "node:util";
import type { Holder } from "../protocol/messages";
import { parseSettings, type Settings } from "../protocol/settings";
import { Card } from "../residency/card";
import { CardWatch, type CardWatchOptions } from "../residency/card-watch";
import type { Clock } from "../residency/clock";
import { findLendPattern } from "../residency/lend-patterns";
import { Residency, type ResidencyOptions } from "../residency/residency";
import type { Configuration } from "./configuration";
import type { Workload, WorkloadTarget } from "./workload";

export const USER: Holder = { kind: "user", name: "you" };

/** Asking a battery can take tens of milliseconds. */
const POWER_TRUSTED_MS = 10_000;

type Options = ResidencyOptions<Workload, WorkloadTarget>;

/** All that the service knows of the computer that it runs on. */
export interface Machine extends Pick<Options, "launch" | "availableHostBytes"> {
  clock: Clock;
  readCards: CardWatchOptions["read"];
  isOnBattery: () => Promise<boolean>;
}

export interface StewardOptions extends Pick<Options, "moveIn" | "onChange"> {
  machine: Machine;
  configuration: Pick<Configuration, "isLentUntilResumed">;
}

/** Tells residency of the world outside: settings, focus, power, and who else wants the card. */
export class Steward {
  readonly residency: Residency<Workload, WorkloadTarget>;
  readonly card: Card;

  private readonly watch: CardWatch;
  private readonly focus = new Map<object, boolean>();
  private settings: Settings = parseSettings({}, "the defaults");
  private power = { readAtMs: -Infinity, reading: Promise.resolve() };

  constructor(private readonly options: StewardOptions) {
    const { machine, configuration, moveIn, onChange } = options;
    const { clock } = machine;
    const { settings } = this;
    this.watch = new CardWatch({
      clock,
      settings,
      read: machine.readCards,
      onChange: () => {
        if (this.watch.programs.length > 0) void this.residency.leaveCard();
        onChange();
      },
    });
    this.card = new Card(clock, this.watch, onChange);
    this.residency = new Residency({
      ...machine,
      card: this.card,
      settings,
      moveIn,
      onChange: () => {
        void this.readPower();
        onChange();
      },
    });
    if (configuration.isLentUntilResumed) this.card.lend(USER);
  }

  configure(settings: Settings): void {
    if (isDeepStrictEqual(settings, this.settings)) return;
    this.settings = settings;
    this.watch.configure(settings);
    this.residency.updateConditions({ settings });
  }

  /** Undefined when the window has gone. */
  setFocus(window: object, isFocused: boolean | undefined): void {
    const wasUnfocused = this.isUnfocused;
    if (isFocused === undefined) this.focus.delete(window);
    else this.focus.set(window, isFocused);
    if (this.isUnfocused === wasUnfocused) return;
    this.residency.updateConditions({
      unfocusedSinceMs: wasUnfocused ? undefined : this.options.machine.clock.nowMs(),
    });
  }

  async anticipate(target: WorkloadTarget): Promise<void> {
    await this.readPower();
    await this.residency.anticipate(target);
  }

  lendPatternFor(commandLine: string): string | undefined {
    return findLendPattern(commandLine, this.settings["idle.lendTo"]);
  }

  async lendUntilResumed(): Promise<void> {
    this.options.configuration.isLentUntilResumed = true;
    if (!this.card.holders.some(({ kind }) => kind === "user")) this.card.lend(USER);
    await this.residency.leaveCard();
  }

  resume(): void {
    this.options.configuration.isLentUntilResumed = false;
    this.card.reclaim();
  }

  private get isUnfocused(): boolean {
    return this.focus.size > 0 && ![...this.focus.values()].includes(true);
  }

  private readPower(): Promise<void> {
    const { machine } = this.options;
    const nowMs = machine.clock.nowMs();
    if (nowMs - this.power.readAtMs >= POWER_TRUSTED_MS) {
      const reading = machine.isOnBattery().then((isOnBattery) => this.residency.updateConditions({ isOnBattery }));
      this.power = { readAtMs: nowMs, reading };
    }
    return this.power.reading;
  }
}
