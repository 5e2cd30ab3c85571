import type { Choice, Token } from "../engine/engine";
import type { Generation, Proposal, DraftHints } from "./generation";

/**
 * Catches a generation's exceptions. It runs its feature's code, such as filters, in the middle of a step that other
 * jobs share, and a fault there must end only its own job.
 */
export class IsolatedGeneration implements Generation {
  failure?: { error: unknown };
  readonly settledLength: number;
  readonly lengthMax: number;
  readonly branchPoints: readonly number[];

  constructor(private readonly inner: Generation) {
    this.settledLength = inner.settledLength;
    this.lengthMax = inner.lengthMax;
    this.branchPoints = inner.branchPoints;
  }

  get tokens(): readonly Token[] {
    return this.inner.tokens;
  }

  get generated(): number {
    return this.inner.generated;
  }

  get finished(): boolean {
    return this.failure !== undefined || this.inner.finished;
  }

  propose(guessesMax: number): Proposal {
    return this.attempt(() => this.inner.propose(guessesMax)) ?? { guesses: [], required: [""] };
  }

  draftHints(): DraftHints | undefined {
    const hints = this.attempt(() => this.inner.draftHints?.());
    const usefulLength = hints?.usefulLength;
    if (!usefulLength) return hints;
    return { ...hints, usefulLength: (draft) => this.attempt(() => usefulLength(draft)) ?? 0 };
  }

  accept(choice: Choice): void {
    this.attempt(() => this.inner.accept(choice));
  }

  private attempt<T>(call: () => T): T | undefined {
    try {
      return this.failure ? undefined : call();
    } catch (error) {
      this.failure = { error };
      return undefined;
    }
  }
}
