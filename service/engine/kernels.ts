// A GPU back end compiles each kernel, or shader, on first use. Which it uses depends on the size of a step.

/** Up to this many tokens ggml has a kernel for each count, and beyond it one for each size of tile. */
export const SMALL_STEP_TOKENS_MAX = 8;
/** The most that one step checks. It picks after each of them, and after the token before them. */
export const GUESSES_MAX = 64;

/** Steps of these sizes end the warm-up, so that the first request already knows what guesses cost on this card. */
export const TRIAL_STEP_TOKENS = [1, 1, 1, 4, 16, GUESSES_MAX + 1];

export interface StepShape {
  tokens: number;
  /** The output layer runs on these tokens only, and may have weights of another type. */
  picks: number;
  /** Its kernels have been compiled by then, and it is run to be timed. */
  isTrial?: boolean;
}

/** Steps of one class use the same kernels. It is named by its largest size. */
export function sizeClassOf(tokens: number): number {
  return tokens <= SMALL_STEP_TOKENS_MAX ? tokens : 2 ** Math.ceil(Math.log2(tokens));
}

export function tokensIn(feeds: readonly { tokens: readonly unknown[] }[]): number {
  return feeds.reduce((sum, { tokens }) => sum + tokens.length, 0);
}

/** A step of this class has the most picks when it checks guesses. Larger ones only compute prompts. */
function picksIn(sizeClass: number): number {
  return sizeClass <= sizeClassOf(GUESSES_MAX + 1) ? Math.min(sizeClass, GUESSES_MAX + 1) : 1;
}

/** Tracks which kernels one engine process on a GPU has yet to compile. */
export class Kernels {
  /** The steps still to run so that every kernel is compiled. The small ones, which a key needs, come first. */
  readonly warmUpSteps: StepShape[];
  private readonly used = new Set<number>();

  constructor(stepTokensMax: number, { batchesPicks }: { batchesPicks: boolean }) {
    const classes = new Set(Array.from({ length: stepTokensMax }, (_, index) => sizeClassOf(index + 1)));
    const steps = [...classes]
      .filter((tokens) => batchesPicks || tokens === 1 || tokens > SMALL_STEP_TOKENS_MAX)
      .map((tokens) => ({ tokens, picks: batchesPicks ? picksIn(tokens) : 1 }));
    const trials = batchesPicks ? TRIAL_STEP_TOKENS.map((tokens) => ({ tokens, picks: tokens, isTrial: true })) : [];
    // Attention over many cells has kernels of its own, so a single token comes again after all the rest.
    this.warmUpSteps = [...steps, { tokens: 1, picks: 1 }, ...trials];
  }

  /** Returns whether it was the first of its class. Its time then says nothing about later steps. */
  noteStep(tokens: number): boolean {
    const isFirst = !this.used.has(sizeClassOf(tokens));
    this.used.add(sizeClassOf(tokens));
    return isFirst;
  }
}
