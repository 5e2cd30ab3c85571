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

/** What we have on the card. */
export interface Footprint {
  running: RunningEngine;
  memory: MemoryUse;
}

export interface ReadRequest {
  /** The last engine that was on a card, which says which card to read. */
  engine?: RunningEngine;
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
  private footprint?: Footprint;
  private lastEngine?: RunningEngine;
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

  /** Pass undefined when off the card, and during a move, when our own share is not known. */
  follow(footprint: Footprint | undefined): void {
    this.poll?.[Symbol.dispose]();
    // A copy, so that a look begun before this call can tell that it is out of date.
    const followed = (this.footprint = footprint && { ...footprint });
    if (!followed) return;
    this.lastEngine = followed.running;
    const poll = (delayMs: number): void => {
      this.poll = this.options.clock.after(delayMs, () => {
        void this.look().then(() => this.footprint === followed && poll(POLL_MS));
      });
    };
    poll(0);
  }

  /** Call before waking. While polling, there is nothing to add. */
  async lookOnce(): Promise<void> {
    if (!this.footprint && this.options.clock.nowMs() - this.lastLookMs >= LOOK_TRUSTED_MS) await this.look();
  }

  /** Shares the card with the programs that are there now, for as long as they last. */
  overrule(): void {
    for (const lookout of this.lookouts.values()) lookout.tolerate();
    this.report([]);
  }

  private async look(): Promise<void> {
    if (!this.settings["idle.stepAside"]) return;
    const { footprint, lastEngine } = this;
    const request = { engine: lastEngine, isRunning: footprint !== undefined, wasBusy: this.programs.length > 0 };
    // A driver that will not answer is no reason to stop completing.
    const readings = await this.options.read(request).catch(() => []);
    if (this.footprint !== footprint) return;
    this.lastLookMs = this.options.clock.nowMs();

    const ours = { pid: lastEngine?.pid, bytes: footprint && totalOf(footprint.memory.deviceBytes) };
    const found = readings.map((reading) => {
      const lookout = this.lookouts.get(reading.busId) ?? new Lookout();
      this.lookouts.set(reading.busId, lookout);
      return lookout.findWorkloads(reading, ours, this.settings);
    });
    // Before the first load any card will do, so one that is free is enough.
    const hasFreeChoice = !lastEngine && found.some((names) => names.length === 0);
    this.report(hasFreeChoice ? [] : [...new Set(found.flat())].map((name) => ({ kind: "program", name })));
  }

  private report(programs: Holder[]): void {
    if (isDeepStrictEqual(programs, this.programs)) return;
    this.programs = programs;
    this.options.onChange();
  }
}
