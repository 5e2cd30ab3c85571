import { sharedPrefixLength } from "../cache/tokens";
import { type Bytes, type Choice, NO_TOKEN, type Token } from "../engine/engine";
import type { Generation, Proposal } from "../scheduling/generation";
import type { Prompt } from "./layouts/prompt";
import { textOf, type Vocabulary } from "./vocabulary";

/** A model that dislikes the word, such as a long run of spaces, may spell it a byte to a step. */
export const EXTRA_PICKS_MAX = 3;

/** Knowing more of the word only raises a pick's probability, so one this high is near enough to be recalled. */
const RECALLED_PROBABILITY_MIN = 0.8;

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
}

/** Greedy decoding that must first spell the user's unfinished word, in whichever tokens the model likes best. */
export class HealedGeneration implements Generation {
  tokens: Token[] = [];
  readonly settledLength: number;
  readonly lengthMax: number;
  readonly landmarks: readonly number[];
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

  constructor(private readonly options: GenerationOptions) {
    this.vocabulary = options.vocabulary;
    const { tokens, word, landmarks } = (this.prompt = options.prompt);
    // The next key most often has this same prompt, and needs its last token computed again for the logits.
    this.settledLength = tokens.length - 1;
    this.landmarks = [...landmarks, this.settledLength];
    this.lengthMax = tokens.length + word.length + EXTRA_PICKS_MAX + options.maxTokens;
    this.startFrom(options.prompt);
  }

  get finished(): boolean {
    return this.ending !== undefined;
  }

  /** What the model wrote beyond the word. If it ended in doubt, it ends between words. */
  get output(): string {
    const text = textOf(this.written.slice(this.word.length));
    // The line feed shows that the line before it is whole.
    if (this.doubted.startsWith("\n")) return `${text}\n`;
    return /^[\w\x80-\xff]/.test(this.doubted) ? text.replace(/[\p{L}\p{M}\p{N}_]+$/u, "") : text;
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
    const usual = this.prompt.word;
    const next = usual.findIndex((_, index) => this.vocabulary.spell(usual.slice(index)) === this.unspelled);
    const guesses =
      next < 0 ? [] : usual.slice(next, -1).slice(0, Math.min(guessesMax, this.lengthMax - this.tokens.length));
    const after = (count: number): Bytes => this.unspelled.slice(this.vocabulary.spell(guesses.slice(0, count)).length);
    return { guesses, required: Array.from({ length: guesses.length + 1 }, (_, count) => after(count)) };
  }

  accept(choice: Choice): void {
    const outputBefore = this.outputTokens;
    this.append(choice);
    this.generated += this.outputTokens - outputBefore;
  }

  /**
   * Takes over the picks of an earlier generation that this one would make again. A token that was the best
   * choice is still the best when more of the word is known, provided that it agrees with the longer word.
   * So typing along with a suggestion computes almost nothing, and the suggestion does not flicker.
   */
  recall(earlier: HealedGeneration): void {
    const start = this.tokens.length;
    const earlierStart = earlier.prompt.tokens.length;
    if (start < earlierStart || sharedPrefixLength(this.tokens, earlier.tokens) < start) return;
    const spelledSince = this.vocabulary.spell(earlier.tokens.slice(earlierStart, start));
    if (!this.word.startsWith(earlier.word.slice(spelledSince.length))) return;

    const { prompt } = this;
    for (const { choice, required } of earlier.turns.slice(
      start - earlierStart,
      earlier.tokens.length - earlierStart,
    )) {
      const piece = this.vocabulary.piece(choice.token);
      const isKnown = required === this.unspelled || choice.probability >= RECALLED_PROBABILITY_MIN;
      if (!isKnown && this.options.minConfidence > 0) return;
      const agrees = piece.startsWith(this.unspelled) || (piece !== "" && this.unspelled.startsWith(piece));
      if (this.finished || !agrees || this.prompt !== prompt) return;
      this.append(choice);
    }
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
        const branch = new HealedGeneration({ ...this.options, prompt: this.prompt });
        for (const { choice } of this.turns.slice(0, index)) branch.append(choice);
        branch.append({ ...runnerUp, runnerUp });
        return branch;
      });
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
    const { token } = choice;
    this.turns.push({ choice, required: this.unspelled });
    this.probability *= choice.probability;
    if (token === NO_TOKEN || this.vocabulary.isMarker(token)) {
      this.ending = "natural";
      return;
    }
    const piece = this.vocabulary.piece(token);
    const wasSpelling = this.unspelled !== "";
    if (this.probability < this.options.minConfidence) {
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
