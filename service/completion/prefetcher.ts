import type { Backend, Caller } from "../backends/backend";
import type { BackgroundBudget } from "../scheduling/background-budget";
import type { Completer } from "./completer";
import type { ContextFile } from "./context/ranking";
import { reasonAgainstAll } from "./declining";
import { type CompletionRequest, type Place, prepareRequest } from "./request";

/** New context and Backspace are worth less than the next key's prompt, so they leave this share of the saved-up time for that. */
const RESERVE = 0.5;

/** Decides whether work that no key has asked for yet is worth doing, and keeps it to its share of the time. */
export class Prefetcher {
  constructor(
    private readonly completer: Completer,
    private readonly backend: Backend,
    private readonly budget: BackgroundBudget,
  ) {}

  isAwake(caller: Caller): boolean {
    return this.backend.readiness(caller) === "awake";
  }

  /** Wakes the model for a key that has not come yet, unless that key would be declined. */
  async wake(place: Place | undefined, caller: Caller): Promise<void> {
    const isDeclined = place ? "reason" in prepareRequest(place, caller) : reasonAgainstAll(caller.settings);
    if (!isDeclined) await this.backend.anticipate(caller);
  }

  /** For the next key. Like all work in a pause, it neither wakes the model nor keeps it awake. */
  prefetch(place: Place, caller: Caller, signal: AbortSignal): Promise<void> {
    return this.spend(place, caller, signal, (request, allowed) => this.completer.prefetch(request, allowed));
  }

  /** For a pause that has lasted: the full prompt behind a short one, and then what Backspace would need. */
  async prefetchFurther(place: Place, caller: Caller, signal: AbortSignal): Promise<void> {
    const { completer } = this;
    await this.spend(place, caller, signal, (request, allowed) => completer.catchUp(request, allowed));
    await this.spend(
      place,
      caller,
      signal,
      (request, allowed) => completer.prefetchBackspace(request, allowed),
      RESERVE,
    );
  }

  /** Unless a client awaits it, it neither wakes the model nor keeps it awake. Returns the paths that are then quoted. */
  async refreshContext(
    place: Place,
    caller: Caller,
    { signal, isAwaited }: { signal: AbortSignal; isAwaited: boolean },
    gatherFiles: (request: CompletionRequest) => Promise<ContextFile[]>,
  ): Promise<string[]> {
    const request = prepareRequest(place, caller);
    if ("reason" in request || !place.workspace || caller.settings["completion.projectTokens"] === 0) return [];
    if (!isAwaited && !this.isAwake(caller)) return [];
    const files = await gatherFiles(request);
    if (signal.aborted) return [];

    let quoted: string[] = [];
    const refresh = async (allowed: AbortSignal): Promise<void> => {
      quoted = await this.completer.refreshContext(request, files, { signal: allowed, isAwaited });
    };
    await (isAwaited ? refresh(signal) : this.budget.spend(refresh, signal, RESERVE));
    return quoted;
  }

  private async spend(
    place: Place,
    caller: Caller,
    signal: AbortSignal,
    work: (request: CompletionRequest, allowed: AbortSignal) => Promise<void>,
    reserve?: number,
  ): Promise<void> {
    if (signal.aborted || !caller.settings["completion.prefetch"] || reasonAgainstAll(caller.settings)) return;
    // Where the cursor is no place for a suggestion, as inside a word, the next key may make it one.
    const request = prepareRequest({ ...place, isManual: true }, caller);
    if ("reason" in request) return;
    await this.budget.spend((allowed) => work({ ...request, isManual: false }, allowed), signal, reserve);
  }
}
