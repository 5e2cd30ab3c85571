import { isDeepStrictEqual } from "node:util";
import type { RestartableEngine } from "../engine/restartable-engine";
import { nameOfCommand } from "../residency/leases/command-line";
import { findMatchingCommand } from "../residency/leases/lend-patterns";
import { type Holder, type Role, ROLES, type SleepTier } from "../protocol/messages";
import { parseSettings, type Settings } from "../protocol/settings";
import { Card } from "../residency/gpu/card";
import { CardWatch, type CardWatchOptions } from "../residency/gpu/card-watch";
import type { Clock } from "../base/clock";
import type { IdleConditions } from "../residency/idle-policy";
import { Residency, type ResidencyOptions } from "../residency/residency";
import { sharedBytesLeft } from "../residency/room";
import type { Configuration } from "./configuration";
import type { Workload, WorkloadTarget } from "./workload";

export const USER: Holder = { kind: "user", name: "you" };

/** Asking a battery can take tens of milliseconds. */
const POWER_TRUSTED_MS = 10_000;
/** Time enough for the clients of a replaced service to ask this one. */
const INHERITED_LEASE_MS = 10_000;

type Options = ResidencyOptions<Workload, WorkloadTarget>;

/** All that the service knows of the computer that it runs on. */
export interface Machine extends Pick<Options, "launch" | "availableHostBytes"> {
  clock: Clock;
  readCards: CardWatchOptions["read"];
  isOnBattery: () => Promise<boolean>;
}

export interface Window {
  /** Absent if it cannot show the user a message. */
  warn?: (text: string) => void;
}

export type ModelResidency = Residency<Workload, WorkloadTarget>;

export interface StewardOptions extends Pick<Options, "onChange"> {
  /** `hostShare` says how much of the host budget this model may use just now. */
  moveIn: (engine: RestartableEngine, target: WorkloadTarget, hostShare: (budgetBytes: number) => number) => Workload;
  machine: Machine;
  configuration: Pick<Configuration, "isLentUntilResumed">;
}

/** Tells each model's residency of the world outside: settings, focus, power, and who else wants the card. */
export class Steward {
  readonly residencies: Record<Role, ModelResidency>;
  readonly card: Card;

  private readonly watch: CardWatch;
  private readonly focus = new Map<Window, boolean>();
  private readonly inherited = new Map<Holder, Disposable>();
  private readonly said = new Set<string>();
  private settings: Settings = parseSettings({}, "the defaults");
  private power = { readAtMs: -Infinity, reading: Promise.resolve() };

  constructor(private readonly options: StewardOptions) {
    const { machine, configuration, onChange } = options;
    const { clock } = machine;
    const { settings } = this;
    this.watch = new CardWatch({
      clock,
      settings,
      read: machine.readCards,
      onChange: () => {
        if (this.watch.programs.length > 0) void this.leaveCard();
        onChange();
      },
    });
    this.card = new Card(clock, this.watch, onChange);
    this.residencies = {
      completion: this.createResidency(() => this.residencies.chat),
      chat: this.createResidency(() => this.residencies.completion),
    };
    if (configuration.isLentUntilResumed) this.card.lend(USER);
  }

  configure(settings: Settings): void {
    if (isDeepStrictEqual(settings, this.settings)) return;
    this.settings = settings;
    this.watch.configure(settings);
    this.updateConditions({ settings });
  }

  /** Undefined when the window has gone. */
  setFocus(window: Window, isFocused: boolean | undefined): void {
    const wasUnfocused = this.isUnfocused;
    if (isFocused === undefined) this.focus.delete(window);
    else this.focus.set(window, isFocused);
    this.tellOfCrashes();
    if (this.isUnfocused === wasUnfocused) return;
    this.updateConditions({
      unfocusedSinceMs: wasUnfocused ? undefined : this.options.machine.clock.nowMs(),
    });
  }

  async anticipate(residency: ModelResidency, target: WorkloadTarget): Promise<void> {
    await this.readPower();
    await residency.anticipate(target);
  }

  async sleep(tier: SleepTier): Promise<void> {
    await Promise.all(this.all.map((residency) => residency.sleep(tier)));
  }

  async leaveCard(): Promise<void> {
    await Promise.all(this.all.map((residency) => residency.leaveCard()));
  }

  async halt(): Promise<void> {
    await Promise.all(this.all.map((residency) => residency.halt()));
  }

  /** Keeps the leases of a service that this one replaces, each until its holder is back. */
  inherit(holders: Holder[]): void {
    for (const holder of holders.filter(({ kind }) => kind === "command" || kind === "editor")) {
      this.inherited.set(holder, this.card.lend(holder));
      this.options.machine.clock.after(INHERITED_LEASE_MS, () => this.disinherit(holder));
    }
  }

  lend(holder: Holder, recheck?: () => Promise<void>): Disposable {
    const lease = this.card.lend(holder, recheck);
    const same = [...this.inherited.keys()].find((other) => isDeepStrictEqual(other, holder));
    if (same) this.disinherit(same);
    return lease;
  }

  /** The user asks for another try. */
  forgetCrashes(): void {
    for (const { crashes } of this.all) crashes.forget();
  }

  /** Undefined unless `idle.lendTo` matches it. */
  leaseNameFor(commandLine: string): string | undefined {
    const command = findMatchingCommand(commandLine, this.settings["idle.lendTo"]);
    return command && nameOfCommand(command);
  }

  async lendUntilResumed(): Promise<void> {
    this.options.configuration.isLentUntilResumed = true;
    if (!this.card.holders.some((holder) => isDeepStrictEqual(holder, USER))) this.card.lend(USER);
    await this.leaveCard();
  }

  resume({ fromCommands = false } = {}): void {
    this.options.configuration.isLentUntilResumed = false;
    this.forgetCrashes();
    this.card.reclaim({ fromCommands });
  }

  private get all(): ModelResidency[] {
    return ROLES.map((role) => this.residencies[role]);
  }

  private disinherit(holder: Holder): void {
    this.inherited.get(holder)?.[Symbol.dispose]();
    this.inherited.delete(holder);
  }

  /** Once, in one window: the one in use, or the next to be. */
  private tellOfCrashes(): void {
    for (const { crashes } of this.all) {
      const { warning } = crashes;
      if (warning === undefined || this.said.has(warning)) continue;
      const [window] = [...this.focus].findLast(([{ warn }, isFocused]) => warn && isFocused) ?? [];
      if (window) this.said.add(warning);
      window?.warn?.(warning);
    }
  }

  private createResidency(other: () => ModelResidency): ModelResidency {
    const { machine, moveIn, onChange } = this.options;
    return new Residency({
      ...machine,
      card: this.card,
      settings: this.settings,
      neighbour: { budgetedBytes: () => other().budgetedBytes(), evictIfIdle: () => other().evictIfIdle() },
      moveIn: (engine, target) => moveIn(engine, target, (budgetBytes) => this.hostShareBeside(other(), budgetBytes)),
      onChange: () => {
        void this.readPower();
        this.tellOfCrashes();
        onChange();
      },
    });
  }

  /** Two models get half each. The first gives up its excess when it next saves, and the second waits for that. */
  private hostShareBeside(other: ModelResidency, budgetBytes: number): number {
    const total = Math.min(budgetBytes, sharedBytesLeft(this.all.map(({ state }) => state)));
    const theirs = other.state.tenancy?.occupant.cache.host.bytes;
    return theirs === undefined ? total : Math.min(total / 2, total - theirs);
  }

  private updateConditions(change: Partial<IdleConditions>): void {
    for (const residency of this.all) residency.updateConditions(change);
  }

  private get isUnfocused(): boolean {
    return this.focus.size > 0 && ![...this.focus.values()].includes(true);
  }

  private readPower(): Promise<void> {
    const { machine } = this.options;
    const nowMs = machine.clock.nowMs();
    if (nowMs - this.power.readAtMs >= POWER_TRUSTED_MS) {
      const reading = machine.isOnBattery().then((isOnBattery) => this.updateConditions({ isOnBattery }));
      this.power = { readAtMs: nowMs, reading };
    }
    return this.power.reading;
  }
}
