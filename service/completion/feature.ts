import type { Backend } from "../backends/backend";
import { Retention } from "../backends/retention";
import type { Clock } from "../base/clock";
import type { BackgroundBudget } from "../scheduling/background-budget";
import type { Parsers } from "../syntax/parsers";
import { ClientNumbers } from "../workspace/client-numbers";
import { Completer } from "./completer";
import { Prefetcher } from "./prefetcher";
import type { CompletionFeature } from "./session";

/** People go back to what they have just closed. */
const CLOSED_FILES_KEPT = 3;

export function createCompletionFeature(
  backend: Backend,
  { clock, parsers, budget }: { clock: Clock; parsers: Parsers; budget: BackgroundBudget },
): CompletionFeature {
  const completer = new Completer(backend);
  return {
    clock,
    parsers,
    completer,
    prefetcher: new Prefetcher(completer, backend, budget),
    clientNumbers: new ClientNumbers(),
    closedFiles: new Retention(clock, CLOSED_FILES_KEPT, (owners) => void completer.forget(owners)),
  };
}
