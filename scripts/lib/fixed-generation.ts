import type { Choice, Token } from "../../service/engine/engine";
import type { Generation, Proposal, DraftHints } from "../../service/scheduling/generation";

/** Continues a prompt by a fixed number of tokens, whatever they are. */
export class FixedGeneration implements Generation {
  readonly tokens: Token[];
  readonly settledLength: number;
  readonly lengthMax: number;
  readonly branchPoints: number[];
  generated = 0;

  constructor(
    prompt: readonly Token[],
    private readonly count: number,
  ) {
    this.tokens = [...prompt];
    this.settledLength = prompt.length - 1;
    this.lengthMax = prompt.length + count;
    this.branchPoints = [this.settledLength];
  }

  get finished(): boolean {
    return this.generated >= this.count;
  }

  propose(_guessesMax: number): Proposal {
    const stops = { picks: this.count - this.generated, probability: 0, atLineEnd: false };
    return { guesses: [], required: [""], stops };
  }

  draftHints(): DraftHints | undefined {
    return this.generated > 0 ? { tokensMax: this.count - this.generated - 1, earlierOutputs: [] } : undefined;
  }

  accept({ token }: Choice): void {
    this.tokens.push(token);
    this.generated++;
  }
}
