import { Mutex } from "async-mutex";
import type { Memento } from "vscode";

const KEY = "suggestionCounts";

interface Counts {
  version: 1;
  /** An ISO date. */
  since: string;
  shown: number;
  accepted: number;
}

/** How many suggestions were shown and accepted. It stays in the editor's storage on this machine. */
export class SuggestionCounts {
  /** The editor echoes each write back to us, which would undo any later write. So writes go one at a time. */
  private readonly writes = new Mutex();

  constructor(private readonly storage: Memento) {}

  async summary(): Promise<string> {
    await this.writes.waitForUnlock();
    const { since, shown, accepted } = this.counts;
    const share = shown > 0 ? ` (${Math.round((100 * accepted) / shown)} %)` : "";
    return `Since ${since}: ${shown} shown, ${accepted} accepted${share}. These counts never leave this machine.`;
  }

  add(event: "shown" | "accepted"): void {
    this.store((counts) => ({ ...counts, [event]: counts[event] + 1 }));
  }

  reset(): void {
    this.store(() => undefined);
  }

  private store(change: (counts: Counts) => Counts | undefined): void {
    void this.writes.runExclusive(async () => this.storage.update(KEY, change(this.counts)));
  }

  private get counts(): Counts {
    return (
      this.storage.get<Counts>(KEY) ?? {
        version: 1,
        since: new Date().toISOString().slice(0, 10),
        shown: 0,
        accepted: 0,
      }
    );
  }
}
