import { isDeepStrictEqual } from "node:util";
import { totalOf } from "../../base/bytes";
import type { Clock } from "../../base/clock";
import type { RunningEngine } from "../../engine/launch";
import type { Holder, MemoryUse } from "../../protocol/messages";
import type { IdleSettings } from "../idle-policy";
import type { CardReading } from "./drivers/reading";
import { type OurUse, WorkloadDetector } from "./workload-detector";

const POLL_MS = 1000;
/**
 * While we are off the card, a reading is trusted for this long, so that typing on the CPU does not amount to polling.
 */
const LOOK_TRUSTED_MS = 5000;
/** How long waking waits for a reading. A driver is slow when it has to be started first, and then its card is idle. */
const WAKE_WAITS_MS = 200;
/** A driver may list an engine for a moment after it ends. */
const RECENT_PIDS = 4;

/** What we have on the card. */
export interface Footprint {
  running: RunningEngine;
  memory: MemoryUse;
}

export interface ReadRequest {
  /** The engines that are on a card or were last, which say which cards to read. */
  engines: RunningEngine[];
  isRunning: boolean;
  /** Whether the last look found another program. */
  wasBusy: boolean;
}

export interface CardWatchOptions {
  clock: Clock;
  settings: IdleSettings;
  read: (request: ReadRequest) => Promise<CardReading[]>;
  onChange: () => void;
}

/**
 * Finds other programs on the card. It polls only while we are there too, since polling keeps a laptop's card powered.
 */
export class CardWatch {
  programs: Holder[] = [];

  private settings: IdleSettings;
  private readonly detectors = new Map<string, WorkloadDetector>();
  private footprints: Footprint[] = [];
  private lastEngines: RunningEngine[] = [];
  private recentPids: number[] = [];
  private poll?: Disposable;
  private lastLookMs = -Infinity;
  private lastLookTookMs = 0;
  private overrulesNextReading = false;
  /** Set while a look from off the card is under way. It resolves when that is no longer worth waiting for. */
  private looking?: Promise<void>;

  constructor(private readonly options: CardWatchOptions) {
    this.settings = options.settings;
  }

  configure(settings: IdleSettings): void {
    if (isDeepStrictEqual(settings, this.settings)) return;
    this.settings = settings;
    this.lastLookMs = -Infinity;
    if (!settings["idle.stepAside"]) this.report([]);
  }

  /**
   * Sets what we have on the card, and polls while there is anything. Pass none during a move, when our share is
   * unknown.
   */
  follow(footprints: Footprint[]): void {
    this.poll?.[Symbol.dispose]();
    // A copy, so that a look begun before this call can tell that it is out of date.
    const followed = (this.footprints = [...footprints]);
    if (followed.length === 0) return;
    this.lastEngines = followed.map(({ running }) => running);
    const pids = this.lastEngines.flatMap(({ pid }) => pid ?? []);
    this.recentPids = [...new Set([...pids, ...this.recentPids])].slice(0, RECENT_PIDS);
    const poll = (delayMs: number): void => {
      this.poll = this.options.clock.after(delayMs, () => {
        void this.look().then(() => this.footprints === followed && poll(POLL_MS));
      });
    };
    poll(0);
  }

  /**
   * Call before waking, to read the card unless a reading is recent. A slow answer is not waited for, but counts when
   * it comes.
   */
  async lookOnce(): Promise<void> {
    const { clock } = this.options;
    if (this.isCurrent) return;
    const isInVain = this.programs.length > 0 && this.lastLookTookMs > WAKE_WAITS_MS;
    this.looking ??= new Promise((resolve) => {
      const patience = clock.after(WAKE_WAITS_MS, resolve);
      void this.look().finally(() => {
        patience[Symbol.dispose]();
        this.looking = undefined;
        resolve();
      });
    });
    if (!isInVain) await this.looking;
  }

  /** Call before saying who has the card. Off it, nothing tells us that a program has left. */
  async recheck(): Promise<void> {
    if (this.programs.length > 0 && !this.isCurrent) await this.look();
  }

  /** An engine's own id, unless the driver has been seen to list it under another. */
  listedPidOf(enginePid: number): number {
    const listed = [...this.detectors.values()].flatMap((detector) => detector.listedPidOf(enginePid) ?? []);
    return listed[0] ?? enginePid;
  }

  /** Shares the card with the programs that are there now, for as long as they last. */
  overrule(): void {
    // Off the card the last reading may be old, so the next one is overruled too.
    const isOutOfDate = this.programs.length > 0 && this.footprints.length === 0;
    for (const detector of this.detectors.values()) detector.tolerate();
    this.report([]);
    if (!isOutOfDate) return;
    this.overrulesNextReading = true;
    this.lastLookMs = -Infinity;
    void this.lookOnce();
  }

  private get isCurrent(): boolean {
    return this.footprints.length > 0 || this.options.clock.nowMs() - this.lastLookMs < LOOK_TRUSTED_MS;
  }

  private async look(): Promise<void> {
    if (!this.settings["idle.stepAside"]) return;
    const { clock, read } = this.options;
    const { footprints, lastEngines, recentPids } = this;
    const startMs = clock.nowMs();
    const request = { engines: lastEngines, isRunning: footprints.length > 0, wasBusy: this.programs.length > 0 };
    // A driver that does not answer says nothing, neither that the card is busy nor that it is free.
    const readings = await read(request).catch(() => undefined);
    this.lastLookTookMs = clock.nowMs() - startMs;
    if (this.footprints !== footprints) return;
    this.lastLookMs = clock.nowMs();
    if (!readings) return;

    const found = readings.map((reading) => {
      const detector = this.detectors.get(reading.busId) ?? new WorkloadDetector();
      this.detectors.set(reading.busId, detector);
      const ours = { recentPids, engines: footprints.flatMap((each) => shareOf(each, reading, readings)) };
      return { reading, names: detector.findWorkloads(reading, ours, this.settings, this.lastLookMs) };
    });
    if (this.overrulesNextReading) {
      this.overrulesNextReading = false;
      for (const detector of this.detectors.values()) detector.tolerate();
      return;
    }
    // Before the first load one free card is enough, unless it is a laptop's small one.
    const largestBytes = Math.max(...readings.map(({ totalBytes = 0 }) => totalBytes));
    const isChoice = ({ totalBytes = 0 }: CardReading): boolean => totalBytes >= largestBytes / 2;
    const hasFreeChoice =
      lastEngines.length === 0 && found.some(({ reading, names }) => names.length === 0 && isChoice(reading));
    const names = hasFreeChoice ? [] : [...new Set(found.flatMap((each) => each.names))];
    this.report(names.map((name) => ({ kind: "program", name })));
  }

  private report(programs: Holder[]): void {
    if (isDeepStrictEqual(programs, this.programs)) return;
    this.programs = programs;
    this.options.onChange();
  }
}

/** What one engine has on the card of `reading`. One whose cards match no reading may be on any of them. */
function shareOf({ running, memory }: Footprint, reading: CardReading, all: CardReading[]): OurUse["engines"] {
  const { pid, devices, placement } = running;
  const bytes = totalOf(memory.deviceBytes);
  const index = devices.findIndex(({ busId }) => busId === reading.busId);
  const isElsewhere = devices.some(({ busId }) => all.some((other) => other.busId === busId));
  if (index < 0) return isElsewhere ? [] : [{ pid, bytes }];

  const needs = placement?.estimate.devices.map(totalOf) ?? [1];
  return [{ pid, bytes: (bytes * (needs[index] ?? 0)) / needs.reduce((sum, need) => sum + need, 0) }];
}
