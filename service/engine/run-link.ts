import type { Choice, Feed, Run } from "./engine";
import type { EngineEvents, WorkerCalls } from "./worker-calls";

/** The service's end of a run. Only its stops can be sent as data, so its picks and its signal travel as events. */
export class RunLink implements EngineEvents {
  private current?: { run: Run; picks: Choice[] };

  async step(worker: Pick<WorkerCalls, "step" | "interrupt">, feeds: Feed[], run?: Run): Promise<Choice[][]> {
    if (!run || run.signal.aborted) return worker.step(feeds);
    // If the process has ended, the step reports it.
    const interrupt = (): void => void worker.interrupt().catch(() => undefined);
    this.current = { run, picks: [] };
    run.signal.addEventListener("abort", interrupt);
    try {
      return await worker.step(feeds, { stops: run.stops, reportsPicks: run.onPicks !== undefined });
    } finally {
      run.signal.removeEventListener("abort", interrupt);
      this.current = undefined;
    }
  }

  picked = (picks: Choice[]): void => {
    this.current?.picks.push(...picks);
    this.current?.run.onPicks?.(this.current.picks);
  };
}
