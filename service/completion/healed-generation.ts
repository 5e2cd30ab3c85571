import { sharedPrefixLength } from "../cache/tokens";
import { type Bytes, NO_TOKEN, type Token } from "../engine/engine";
import type { Generation, Proposal } from "../scheduling/generation";
import type { Prompt } from "./layouts/prompt";
import { textOf, type Vocabulary } from "./vocabulary";

/** A model that dislikes the word, such as a long run of spaces, may spell it a byte to a step. */
export const EXTRA_PICKS_MAX = 3;

export interface GenerationOptions {
  prompt: Prompt;
  vocabulary: Vocabulary;
  maxTokens: number;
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
  ending?: "natural" | "limit";

  private readonly vocabulary: Vocabulary;
  private prompt: Prompt;
  private word: Bytes = "";
  private written: Bytes = "";
  private outputTokens = 0;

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

  /** What the model wrote beyond the word. */
  get output(): string {
    return textOf(this.written.slice(this.word.length));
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

  accept(token: Token): void {
    const outputBefore = this.outputTokens;
    this.append(token);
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
    for (const token of earlier.tokens.slice(start)) {
      const piece = this.vocabulary.piece(token);
      const agrees = piece.startsWith(this.unspelled) || (piece !== "" && this.unspelled.startsWith(piece));
      if (this.finished || !agrees || this.prompt !== prompt) return;
      this.append(token);
    }
  }

  private startFrom(prompt: Prompt): void {
    this.prompt = prompt;
    this.tokens = [...prompt.tokens];
    this.word = this.vocabulary.spell(prompt.word);
    this.written = "";
  }

  private stopHealingIfSlow(): void {
    const { tokens, word } = this.prompt;
    const isSlow = this.tokens.length >= tokens.length + word.length + EXTRA_PICKS_MAX && this.unspelled !== "";
    if (isSlow) this.startFrom({ ...this.prompt, tokens: [...tokens, ...word], word: [] });
  }

  private append(token: Token): void {
    if (token === NO_TOKEN || this.vocabulary.isMarker(token)) {
      this.ending = "natural";
      return;
    }
    const wasSpelling = this.unspelled !== "";
    this.tokens.push(token);
    this.written += this.vocabulary.piece(token);
    if (wasSpelling && this.written.length <= this.word.length) return this.stopHealingIfSlow();

    this.outputTokens++;
    if (this.options.isComplete(this.output)) this.ending = "natural";
    else if (this.outputTokens >= this.options.maxTokens) this.ending = "limit";
  }
}
