import { isDeepStrictEqual } from "node:util";
import type { RunningEngine } from "../engine/launch";
import { totalOf } from "../protocol/format";
import type { Holder, MemoryUse } from "../protocol/messages";
import type { Clock } from "./clock";
import type { CardReading } from "./drivers/reading";
import type { IdleSettings } from "./idle-policy";
import { Lookout } from "./lookout";

const POLL_MS = 1000;
/** Off the card, a look is trusted for this long, so that typing on the CPU does not amount to polling. */
const LOOK_TRUSTED_MS = 5000;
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

/** Finds other programs on the card. It polls only while we are there too, since polling keeps a laptop's card powered. */
export class CardWatch {
  programs: Holder[] = [];

  private settings: IdleSettings;
  private readonly lookouts = new Map<string, Lookout>();
  private footprints: Footprint[] = [];
  private lastEngines: RunningEngine[] = [];
  private recentPids: number[] = [];
  private poll?: Disposable;
  private lastLookMs = -Infinity;

  constructor(private readonly options: CardWatchOptions) {
    this.settings = options.settings;
  }

  configure(settings: IdleSettings): void {
    if (isDeepStrictEqual(settings, this.settings)) return;
    this.settings = settings;
    this.lastLookMs = -Infinity;
    if (!settings["idle.stepAside"]) this.report([]);
  }

  /** Pass none when off the card, and during a move, when our own share is not known. */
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

  /** Call before waking. While polling, there is nothing to add. */
  async lookOnce(): Promise<void> {
    if (this.footprints.length === 0 && this.options.clock.nowMs() - this.lastLookMs >= LOOK_TRUSTED_MS)
      await this.look();
  }

  /** Shares the card with the programs that are there now, for as long as they last. */
  overrule(): void {
    for (const lookout of this.lookouts.values()) lookout.tolerate();
    this.report([]);
  }

  private async look(): Promise<void> {
    if (!this.settings["idle.stepAside"]) return;
    const { footprints, lastEngines, recentPids } = this;
    const isRunning = footprints.length > 0;
    const request = { engines: lastEngines, isRunning, wasBusy: this.programs.length > 0 };
    // A driver that will not answer is no reason to stop completing.
    const readings = await this.options.read(request).catch(() => []);
    if (this.footprints !== footprints) return;
    this.lastLookMs = this.options.clock.nowMs();

    const bytes = footprints.reduce((sum, { memory }) => sum + totalOf(memory.deviceBytes), 0);
    const ours = { pids: recentPids, bytes: isRunning ? bytes : undefined };
    const found = readings.map((reading) => {
      const lookout = this.lookouts.get(reading.busId) ?? new Lookout();
      this.lookouts.set(reading.busId, lookout);
      return lookout.findWorkloads(reading, ours, this.settings);
    });
    // Before the first load any card will do, so one that is free is enough.
    const hasFreeChoice = lastEngines.length === 0 && found.some((names) => names.length === 0);
    this.report(hasFreeChoice ? [] : [...new Set(found.flat())].map((name) => ({ kind: "program", name })));
  }

  private report(programs: Holder[]): void {
    if (isDeepStrictEqual(programs, this.programs)) return;
    this.programs = programs;
    this.options.onChange();
  }
}
