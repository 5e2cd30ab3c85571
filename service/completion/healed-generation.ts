import { sharedPrefixLength } from "../cache/tokens";
import { type Bytes, type Choice, type Engine, NO_TOKEN, type Token } from "../engine/engine";
import type { Generation, Proposal, DraftHints } from "../scheduling/generation";
import type { Prompt } from "./layouts/prompt";
import { cutBefore, stopsInDoubt } from "./suggestion";
import { textOf, type Vocabulary } from "../engine/vocabulary";

/** A model that dislikes the word, such as a long run of spaces, may spell it a byte to a step. */
export const EXTRA_PICKS_MAX = 3;

/** Knowing more of the word only raises a pick's probability, so one this high is near enough to be recalled. */
const RECALLED_PROBABILITY_MIN = 0.8;
/** The engine keeps few logits, and those of the first picks are the ones wanted again. */
const PICKS_WITH_KEPT_LOGITS = 12;
/** The end of its prompt belongs to an earlier suggestion, since that is where a repeat of it is recognised. */
const ECHO_LEAD_TOKENS = 8;

interface Turn {
  choice: Choice;
  required: Bytes;
}

export interface GenerationOptions {
  prompt: Prompt;
  vocabulary: Vocabulary;
  maxTokens: number;
  /** Output ends before the token that would take its probability below this. */
  minConfidence: number;
  /** Whether more output could no longer change the suggestion. */
  isComplete: (output: string) => boolean;
  /** Whether this much output, if it ended in doubt, would hold nothing sound. */
  isStranded?: (output: string) => boolean;
  /** Called for the first pick that goes beyond the word, or that ends it. */
  onFirstToken?: () => void;
}

/** Greedy decoding that must first spell the user's unfinished word, in whichever tokens the model likes best. */
export class HealedGeneration implements Generation {
  tokens: Token[] = [];
  readonly settledLength: number;
  readonly lengthMax: number;
  readonly branchPoints: readonly number[];
  generated = 0;
  ending?: "natural" | "limit" | "doubt";

  private readonly vocabulary: Vocabulary;
  private prompt: Prompt;
  private word: Bytes = "";
  private written: Bytes = "";
  private outputTokens = 0;
  private turns: Turn[] = [];
  private probability = 1;
  private doubted: Bytes = "";
  private earlierOutputs: Token[][] = [];
  /** The generation that has overtaken this one, and gets the picks of its last step. */
  private heir?: HealedGeneration;
  private hasProposed = false;

  constructor(private readonly options: GenerationOptions) {
    this.vocabulary = options.vocabulary;
    const { tokens, word, branchPoints } = (this.prompt = options.prompt);
    // The next key most often has this same prompt, and needs its last token computed again for the logits.
    this.settledLength = tokens.length - 1;
    this.branchPoints = [...branchPoints, this.settledLength];
    this.lengthMax = tokens.length + word.length + EXTRA_PICKS_MAX + options.maxTokens;
    this.startFrom(options.prompt);
  }

  get finished(): boolean {
    return this.ending !== undefined;
  }

  /** What the model wrote beyond the word. If it ended in doubt, it ends between words. */
  get output(): string {
    return cutBefore(this.doubted, textOf(this.written.slice(this.word.length)));
  }

  /** How many of `tokens` spell the prompt and the word. */
  get promptLength(): number {
    return this.tokens.length - this.outputTokens;
  }

  private get unspelled(): Bytes {
    return this.word.slice(this.written.length);
  }

  /** The word's usual tokens are checked in one step. Its last is not guessed, as a longer one often wins. */
  propose(guessesMax: number): Proposal {
    this.hasProposed = true;
    const usual = this.prompt.word;
    const next = usual.findIndex((_, index) => this.vocabulary.spell(usual.slice(index)) === this.unspelled);
    const guesses =
      next < 0 ? [] : usual.slice(next, -1).slice(0, Math.min(guessesMax, this.lengthMax - this.tokens.length));
    const after = (count: number): Bytes => this.unspelled.slice(this.vocabulary.spell(guesses.slice(0, count)).length);
    const required = Array.from({ length: guesses.length + 1 }, (_, count) => after(count));
    return { guesses, required, keepsLogits: this.turns.length < PICKS_WITH_KEPT_LOGITS };
  }

  draftHints(): DraftHints | undefined {
    if (this.outputTokens === 0) return undefined;
    const usefulLength = (draft: readonly Token[]): number => {
      let { output } = this;
      const end = draft.findIndex((token) => {
        const piece = this.vocabulary.piece(token);
        output += textOf(piece);
        return this.vocabulary.isMarker(token) || (piece.includes("\n") && this.options.isComplete(output));
      });
      return end < 0 ? draft.length : end;
    };
    return {
      tokensMax: this.options.maxTokens - this.outputTokens - 1,
      earlierOutputs: this.earlierOutputs,
      usefulLength,
    };
  }

  accept(choice: Choice): void {
    const outputBefore = this.outputTokens;
    this.append(choice);
    this.generated += this.outputTokens - outputBefore;
    this.heir?.inherit(this);
  }

  /**
   * Takes over the picks of earlier generations, the latest first, for as long as one of them has stood where this one
   * stands. So a key inside a word gets its first token with no step, and one that agrees computes nothing again.
   */
  async recall(earlier: readonly HealedGeneration[], engine: Pick<Engine, "pickAgain">): Promise<void> {
    this.earlierOutputs = earlier.map(({ tokens, prompt }) =>
      tokens.slice(Math.max(0, prompt.tokens.length - ECHO_LEAD_TOKENS)),
    );
    while (!this.finished) {
      const turns = earlier.flatMap((each) => each.turnAfter(this.tokens) ?? []);
      const turn = turns.find(({ required }) => required === this.unspelled) ?? turns[0];
      if (!turn) break;
      const kept = turn.required === this.unspelled ? undefined : turn.choice.keptLogits;
      const choice = (kept && (await engine.pickAgain(kept, this.unspelled))) || this.ifStillBest(turn);
      if (!choice) break;
      this.append(choice);
    }
    // The last may have a step under way.
    if (earlier[0]) earlier[0].heir = this;
  }

  /** Whether it has made a pick wherever `earlier` made one. */
  supersedes(earlier: HealedGeneration): boolean {
    const [start, earlierStart] = [this.prompt.tokens.length, earlier.prompt.tokens.length];
    const isCovered = start <= earlierStart && earlierStart + earlier.turns.length <= start + this.turns.length;
    return isCovered && sharedPrefixLength(this.tokens, earlier.tokens) === earlier.tokens.length;
  }

  /** A generation that writes on from here to the end of a line: what the user will want after accepting this one. */
  sequel(lengthMax: number): HealedGeneration {
    const room = lengthMax - this.tokens.length - EXTRA_PICKS_MAX;
    const sequel = new HealedGeneration({
      ...this.options,
      prompt: { tokens: this.tokens, word: [], branchPoints: [...this.branchPoints] },
      maxTokens: Math.min(this.options.maxTokens, room),
      isComplete: (output) => /\S.*\n/.test(output),
      isStranded: undefined,
      onFirstToken: undefined,
    });
    if (room < 1) sequel.ending = "limit";
    return sequel;
  }

  /** Generations that each take a runner-up at one pick, likeliest first, and go on greedily from there. */
  branches(count: number): HealedGeneration[] {
    let probability = 1;
    const forks = this.turns.map(({ choice }, index) => {
      const likelihood = probability * choice.runnerUp.probability;
      probability *= choice.probability;
      return { index, runnerUp: choice.runnerUp, likelihood };
    });
    return forks
      .filter(({ runnerUp }) => runnerUp.token !== NO_TOKEN && !this.vocabulary.isMarker(runnerUp.token))
      .sort((a, b) => b.likelihood - a.likelihood)
      .slice(0, count)
      .map(({ index, runnerUp }) => {
        const branch = new HealedGeneration({ ...this.options, prompt: this.prompt, onFirstToken: undefined });
        for (const { choice } of this.turns.slice(0, index)) branch.append(choice);
        branch.append({ ...runnerUp, runnerUp });
        return branch;
      });
  }

  /** The pick that this generation made when it had exactly `tokens`. */
  private turnAfter(tokens: readonly Token[]): Turn | undefined {
    const turn = this.turns[tokens.length - this.prompt.tokens.length];
    return turn && sharedPrefixLength(tokens, this.tokens) === tokens.length ? turn : undefined;
  }

  /** A token that was the best is still the best when more of the word is known, if it agrees with the longer word. */
  private ifStillBest({ choice, required }: Turn): Choice | undefined {
    const { unspelled } = this;
    if (required === unspelled) return choice;
    if (choice.token === NO_TOKEN || this.vocabulary.isMarker(choice.token)) return undefined;
    const piece = this.vocabulary.piece(choice.token);
    const agrees = piece.startsWith(unspelled) || (piece !== "" && unspelled.startsWith(piece));
    const isSure = this.options.minConfidence === 0 || choice.probability >= RECALLED_PROBABILITY_MIN;
    return unspelled.startsWith(required) && agrees && isSure ? choice : undefined;
  }

  private inherit(from: HealedGeneration): void {
    const turn = this.finished || this.hasProposed ? undefined : from.turnAfter(this.tokens);
    const choice = turn && this.ifStillBest(turn);
    if (choice) this.append(choice);
  }

  private startFrom(prompt: Prompt): void {
    this.prompt = prompt;
    this.tokens = [...prompt.tokens];
    this.word = this.vocabulary.spell(prompt.word);
    this.written = "";
    this.turns = [];
    this.probability = 1;
  }

  private stopHealingIfSlow(): void {
    const { tokens, word } = this.prompt;
    const isSlow = this.tokens.length >= tokens.length + word.length + EXTRA_PICKS_MAX && this.unspelled !== "";
    if (isSlow) this.startFrom({ ...this.prompt, tokens: [...tokens, ...word], word: [] });
  }

  private append(choice: Choice): void {
    const isFirst = this.outputTokens === 0;
    this.take(choice);
    if (isFirst && (this.outputTokens > 0 || this.finished)) this.options.onFirstToken?.();
  }

  private take(choice: Choice): void {
    const { token } = choice;
    this.turns.push({ choice, required: this.unspelled });
    this.probability *= choice.probability;
    if (token === NO_TOKEN || this.vocabulary.isMarker(token)) {
      this.ending = "natural";
      return;
    }
    const piece = this.vocabulary.piece(token);
    const wasSpelling = this.unspelled !== "";
    const { minConfidence, isStranded = () => false } = this.options;
    if (
      stopsInDoubt({
        probability: this.probability,
        minConfidence,
        isStranded: () => isStranded(cutBefore(piece, this.output)),
      })
    ) {
      this.doubted = piece;
      this.ending = "doubt";
      return;
    }
    this.tokens.push(token);
    this.written += piece;
    if (wasSpelling && this.written.length <= this.word.length) return this.stopHealingIfSlow();

    this.outputTokens++;
    if (this.options.isComplete(this.output)) this.ending = "natural";
    else if (this.outputTokens >= this.options.maxTokens) this.ending = "limit";
  }
}
