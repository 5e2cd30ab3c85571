import { Deadlines } from "./deadlines";
import type { WorkerCall } from "./worker-calls";

/** How often waiting calls are checked. */
const BEAT_MS = 5000;
/** The engine's slow work is on other threads, so a process that answers nothing for this many beats is frozen. */
const SILENT_BEATS_MAX = 6;

interface WaitingCall {
  call: WorkerCall;
  /** Counted in beats and not read from a clock, since the service may have been paused along with the engine. */
  waitedMs: number;
  limitMs: number;
}

export interface CallWatchdogOptions {
  /** Makes a call that a live process answers at once. */
  ping: () => void;
  /** `reason` completes "The engine process ended (…)". */
  onStuck: (reason: string) => void;
  /** Lets a test make time pass sooner. A beat always counts as `BEAT_MS`. */
  beatMs?: number;
}

/**
 * Notices an engine process that is frozen, or that is past the deadline of a call. No timer runs while nothing waits.
 */
export class CallWatchdog {
  /** The oldest first. */
  private readonly waiting = new Set<WaitingCall>();
  private readonly deadlines = new Deadlines();
  private nextBeat?: NodeJS.Timeout;
  private silentBeats = 0;

  constructor(private readonly options: CallWatchdogOptions) {}

  /** Watches `call` until its `answer` settles, and passes a failure on. */
  async watch(call: WorkerCall, answer: Promise<unknown>): Promise<void> {
    const waiting = { call, waitedMs: 0, limitMs: this.deadlines.limitMs(call) };
    this.waiting.add(waiting);
    this.nextBeat ??= setTimeout(() => this.beat(), this.options.beatMs ?? BEAT_MS).unref();
    try {
      await answer;
      this.deadlines.noteDone(call, waiting.waitedMs);
    } finally {
      this.noteAnswer(waiting);
    }
  }

  private noteAnswer(answered: WaitingCall): void {
    this.silentBeats = 0;
    // The engine takes calls in turn, so the next one's time starts only now.
    const [oldest, next] = this.waiting;
    if (answered === oldest && next) next.waitedMs = 0;
    this.waiting.delete(answered);
  }

  private beat(): void {
    this.nextBeat = undefined;
    const [oldest] = this.waiting;
    if (!oldest) return;
    for (const waiting of this.waiting) waiting.waitedMs += BEAT_MS;
    this.silentBeats++;

    if (this.silentBeats > SILENT_BEATS_MAX) {
      this.options.onStuck("it stopped answering");
    } else if (oldest.waitedMs > oldest.limitMs) {
      // The later calls are only queued behind this one.
      this.options.onStuck(`its ${oldest.call.method} call did not end within ${oldest.limitMs / 1000} s`);
    } else {
      // The ping is watched like any call, which sets the timer for the next beat.
      this.options.ping();
    }
  }
}
