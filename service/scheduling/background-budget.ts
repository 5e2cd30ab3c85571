import { type Clock, pause } from "../base/clock";

/** The most of its time that the engine spends on work that nobody has asked for yet. */
const SHARE = { mains: 0.5, battery: 0.1 };
/** Its share of this long can be saved up, and spent at once. */
const SAVED_UP_MS = 20_000;
/** Less is not worth starting on. */
const TURN_MS_MIN = 500;

/** Keeps background work to its share of the time. */
export class BackgroundBudget {
  private savedMs = Infinity;
  private countedUntilMs = 0;

  constructor(
    private readonly clock: Pick<Clock, "nowMs" | "after">,
    private readonly power: { readonly isOnBattery: boolean },
  ) {}

  /**
   * Runs `work`, and runs it again after a rest whenever it had to be stopped for lack of time.
   * It leaves the `reserve` share of the savings for more urgent work.
   */
  async spend(
    work: (signal: AbortSignal) => Promise<unknown>,
    signal: AbortSignal,
    reserve: number = 0,
  ): Promise<void> {
    const { clock } = this;
    while (!signal.aborted) {
      const spareMs = this.recount() - reserve * this.share * SAVED_UP_MS;
      if (spareMs < TURN_MS_MIN) {
        await pause(clock, Math.ceil((TURN_MS_MIN - spareMs) / this.share) + 1, signal);
        continue;
      }
      const spent = new AbortController();
      using _limit = clock.after(spareMs, () => spent.abort());
      const startMs = clock.nowMs();
      await work(AbortSignal.any([signal, spent.signal]));
      this.savedMs -= clock.nowMs() - startMs;
      if (!spent.signal.aborted) return;
    }
  }

  private get share(): number {
    return this.power.isOnBattery ? SHARE.battery : SHARE.mains;
  }

  private recount(): number {
    const nowMs = this.clock.nowMs();
    this.savedMs = Math.min(this.share * SAVED_UP_MS, this.savedMs + this.share * (nowMs - this.countedUntilMs));
    this.countedUntilMs = nowMs;
    return this.savedMs;
  }
}
