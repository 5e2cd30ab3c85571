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
export class Tally {
  constructor(private readonly storage: Memento) {}

  get summary(): string {
    const { since, shown, accepted } = this.counts;
    const share = shown > 0 ? ` (${Math.round((100 * accepted) / shown)} %)` : "";
    return `Since ${since}: ${shown} shown, ${accepted} accepted${share}. These counts never leave this machine.`;
  }

  add(event: "shown" | "accepted"): void {
    const { counts } = this;
    void this.storage.update(KEY, { ...counts, [event]: counts[event] + 1 });
  }

  reset(): void {
    void this.storage.update(KEY, undefined);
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
