import { availableParallelism } from "node:os";
import { busyCoreMs } from "./cpu-time";

/** Long enough for the system's coarse counters to mean something. */
const SAMPLE_MS_MIN = 200;
/** Steps that follow each other within this time are one stretch of work. */
const PAUSE_MS = 10;
/** A core that others use for less than this share of the time is still worth a thread. */
const BUSY_SHARE = 0.7;

/** Readings of two clocks. Only the differences between readings mean anything. */
export interface Times {
  elapsedMs: number;
  /** What other processes have spent on our cores, together. */
  othersMs: number;
}

function readTimes(): Times {
  const { user, system } = process.cpuUsage();
  return { elapsedMs: performance.now(), othersMs: busyCoreMs() - (user + system) / 1000 };
}

/**
 * How many threads each step gets. A step goes at the pace of its slowest thread, so one that must share a core with
 * another program does more harm than good. Only load that runs beside our own steps takes threads away: what ran
 * during a pause may well be over. Nothing is read while the engine is idle.
 */
export class ThreadCount {
  private busyCores = 0;
  private last: Times;
  /** The time that has passed during our own steps since `busyCores` was last measured. */
  private sample: Times = { elapsedMs: 0, othersMs: 0 };
  private isWorking = false;
  private pause?: NodeJS.Timeout;

  constructor(
    private readonly cores: number = availableParallelism(),
    private readonly read: () => Times = readTimes,
  ) {
    this.last = read();
  }

  async run<T>(threadsMax: number, step: (threads: number) => Promise<T>): Promise<T> {
    clearTimeout(this.pause);
    // Reading the load takes a good part of a step on a card. After a pause it can only give threads back, so with none
    // taken away it is read beside the step.
    const readsFirst = this.isWorking || this.busyCores > 0;
    if (readsFirst) this.followLoad();
    // When every core is busy, the system shares time out by thread, so a single thread would get too little of it.
    const threadsMin = Math.ceil(threadsMax / 2);
    try {
      const stepping = step(Math.max(threadsMin, Math.min(threadsMax, this.cores - this.busyCores)));
      if (!readsFirst) this.followLoad();
      return await stepping;
    } finally {
      this.pause = setTimeout(() => {
        this.measureWork();
        this.isWorking = false;
      }, PAUSE_MS);
    }
  }

  private followLoad(): void {
    if (!this.isWorking) this.endPause();
    else if (performance.now() - this.last.elapsedMs >= SAMPLE_MS_MIN) this.measureWork();
  }

  /** If other programs were quiet during the pause, their load has gone, and we take the threads back. */
  private endPause(): void {
    const pause = this.takeInterval();
    if (pause.elapsedMs >= SAMPLE_MS_MIN) this.busyCores = Math.min(this.busyCores, coresBusyIn(pause));
    this.isWorking = true;
  }

  private measureWork(): void {
    const { elapsedMs, othersMs } = this.takeInterval();
    this.sample = { elapsedMs: this.sample.elapsedMs + elapsedMs, othersMs: this.sample.othersMs + othersMs };
    if (this.sample.elapsedMs < SAMPLE_MS_MIN) return;
    this.busyCores = coresBusyIn(this.sample);
    this.sample = { elapsedMs: 0, othersMs: 0 };
  }

  private takeInterval(): Times {
    const before = this.last;
    const now = this.read();
    this.last = now;
    return { elapsedMs: now.elapsedMs - before.elapsedMs, othersMs: now.othersMs - before.othersMs };
  }
}

/** Rounds up a core that is busy for `BUSY_SHARE` of the time or more, and otherwise down. */
function coresBusyIn({ elapsedMs, othersMs }: Times): number {
  return Math.floor(othersMs / elapsedMs + 1 - BUSY_SHARE);
}
