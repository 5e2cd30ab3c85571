import type { Choice, Run, Stops } from "../engine/engine";
import { stepsOfRun } from "../engine/run-steps";
import type { Counters } from "../protocol/messages";
import { commit, type RunningJob } from "./commit";
import type { Generation } from "./generation";
import type { PlannedFeed } from "./plan";

/**
 * For each job in it, since each has text to pass on afterwards. Between runs, the count of threads follows the load and
 * the speculator learns what a step costs.
 */
const RUN_MS = 100;
/**
 * With no core to spare, looking for a guess at every report slows a run by 2 %. A copy that has broken off mostly
 * resumes within a few tokens, so it is looked for at the first reports, and then only at some.
 */
const LOOKS = { atFirst: 2, thenEvery: 4 };
/** Without a reason, each abort would build an exception and its stack. */
const INTERRUPTED = "interrupted";

export type RunFeed = Required<Omit<PlannedFeed<RunningJob>, "isPrefill">>;

export function canStartRun(planned: PlannedFeed<RunningJob>): planned is PlannedFeed<RunningJob> & RunFeed {
  return planned.stops !== undefined && !planned.isPrefill;
}

export interface JobRunOptions {
  counters: Counters;
  /** Whether picks are committed as they arrive, and not only at the end. That needs a run of one job. */
  reports: boolean;
  wouldGuess: (generation: Generation) => boolean;
}

/** A run of some jobs. It commits each step that it hears of, and ends once any job has no use for more. */
export class JobRun implements Run, Disposable {
  readonly stops: Stops;
  readonly onPicks?: Run["onPicks"];
  private readonly ending = new AbortController();
  private readonly members: (RunFeed & { committed: number; goesOn: boolean })[];
  private reports = 0;

  constructor(
    planned: readonly RunFeed[],
    private readonly options: JobRunOptions,
  ) {
    this.members = planned.map(({ runnable, feed, stops }) => ({ runnable, feed, stops, committed: 0, goesOn: true }));
    // Unreported picks wait for the run's end. So it at most doubles an answer, and a short one is not kept waiting.
    const picksOf = ({ stops, runnable }: RunFeed): number =>
      options.reports ? stops.picks : Math.min(stops.picks, runnable.generation.generated);
    this.stops = {
      picks: Math.min(...planned.map(picksOf)),
      probability: Math.max(...planned.map(({ stops }) => stops.probability)),
      atLineEnd: planned.some(({ stops }) => stops.atLineEnd),
      milliseconds: RUN_MS * planned.length,
    };
    if (options.reports) this.onPicks = (picks) => this.hear(picks);
    for (const { runnable } of planned) {
      runnable.job.signal.addEventListener("abort", this.interrupt);
      if (runnable.job.signal.aborted) this.interrupt();
    }
  }

  get signal(): AbortSignal {
    return this.ending.signal;
  }

  readonly interrupt = (): void => this.ending.abort(INTERRUPTED);

  /** Steps that came after a generation's end are only recorded, so that its sequence can be cut back later. */
  commit(picksByJob: readonly (readonly Choice[])[]): void {
    for (const [index, member] of this.members.entries()) {
      const picks = picksByJob[index] ?? [];
      for (const step of stepsOfRun(member.feed, picks).slice(member.committed)) {
        const pick = picks.slice(member.committed, ++member.committed);
        if (member.goesOn) member.goesOn = commit(member.runnable, step, pick, this.options.counters);
        else member.runnable.state.append(step.tokens);
      }
    }
  }

  [Symbol.dispose](): void {
    for (const { runnable } of this.members) runnable.job.signal.removeEventListener("abort", this.interrupt);
  }

  private hear(picks: readonly Choice[]): void {
    this.commit([picks]);
    const looks = ++this.reports <= LOOKS.atFirst || this.reports % LOOKS.thenEvery === 0;
    const { wouldGuess } = this.options;
    if (this.members.some(({ goesOn, runnable }) => !goesOn || (looks && wouldGuess(runnable.generation))))
      this.interrupt();
  }
}
