import type { Choice, Feed, Run, Stops } from "../engine/engine";
import { stepsOfRun } from "../engine/run-steps";
import type { Counters } from "../protocol/messages";
import { commit, type RunningJob } from "./commit";

/** Between runs, the count of threads follows the load and the speculator learns what a step costs. */
const RUN_MS = 100;
/**
 * With no core to spare, looking for a guess at every report slows a run by 2 %. A copy that has broken off mostly
 * resumes within a few tokens, so it is looked for at the first reports, and then only at some.
 */
const LOOKS = { atFirst: 2, thenEvery: 4 };
/** Without a reason, each abort would build an exception and its stack. */
const INTERRUPTED = "interrupted";

/** One job's run. It commits each step as its pick arrives, and ends the run once the job has no use for more. */
export class JobRun implements Run, Disposable {
  readonly stops: Stops;
  private readonly ending = new AbortController();
  private committed = 0;
  private reports = 0;
  private goesOn = true;

  constructor(
    private readonly running: RunningJob,
    private readonly feed: Feed,
    stops: Omit<Stops, "milliseconds">,
    private readonly options: { counters: Counters; wouldGuess: () => boolean },
  ) {
    this.stops = { ...stops, milliseconds: RUN_MS };
    running.job.signal.addEventListener("abort", this.interrupt);
    if (running.job.signal.aborted) this.interrupt();
  }

  get signal(): AbortSignal {
    return this.ending.signal;
  }

  readonly interrupt = (): void => this.ending.abort(INTERRUPTED);

  readonly onPicks = (picks: readonly Choice[]): void => {
    this.commit(picks);
    const looks = ++this.reports <= LOOKS.atFirst || this.reports % LOOKS.thenEvery === 0;
    if (!this.goesOn || (looks && this.options.wouldGuess())) this.interrupt();
  };

  /** Steps that came after the generation's end are only recorded, so that the sequence can be cut back later. */
  commit(picks: readonly Choice[]): void {
    for (const step of stepsOfRun(this.feed, picks).slice(this.committed)) {
      const pick = picks.slice(this.committed, ++this.committed);
      if (this.goesOn) this.goesOn = commit(this.running, step, pick, this.options.counters);
      else this.running.state.append(step.tokens);
    }
  }

  [Symbol.dispose](): void {
    this.running.job.signal.removeEventListener("abort", this.interrupt);
  }
}
