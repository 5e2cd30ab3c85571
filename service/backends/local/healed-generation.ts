import { sharedPrefixLength } from "../../cache/tokens";
import { type Bytes, type Choice, type Engine, NO_TOKEN, type Token } from "../../engine/engine";
import { textOf, type Vocabulary } from "../../engine/vocabulary";
import type { Generation, Proposal, DraftHints } from "../../scheduling/generation";
import { type Ending, HEALING_TOKENS_MAX, type Prompt, type StopRules, withoutHealing } from "../backend";
import { cutBefore, stopsInDoubt } from "../confidence";

/** Knowing more of the word only raises a pick's probability, so one this high is near enough to be reused. */
const REUSED_PROBABILITY_MIN = 0.8;
/** The engine keeps few logits, and those of the first picks are the ones wanted again. */
const PICKS_WITH_KEPT_LOGITS = 12;
/** Earlier output is offered as guesses together with this much of its prompt, by which a repeat is recognised. */
const ECHO_LEAD_TOKENS = 8;

/** One token chosen by the model, and the part of the word that it had to agree with. */
interface TokenPick {
  choice: Choice;
  required: Bytes;
}

export interface GenerationOptions extends StopRules {
  prompt: Prompt;
  vocabulary: Vocabulary;
  maxTokens: number;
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
  ending?: Ending;

  private readonly vocabulary: Vocabulary;
  private prompt: Prompt;
  private word: Bytes = "";
  private written: Bytes = "";
  private outputTokens = 0;
  private picks: TokenPick[] = [];
  private probability = 1;
  private doubted: Bytes = "";
  private earlierOutputs: Token[][] = [];
  /** The generation that replaced this one. It gets the picks of a step that was still under way. */
  private successor?: HealedGeneration;
  private hasProposed = false;

  constructor(private readonly options: GenerationOptions) {
    this.vocabulary = options.vocabulary;
    const { tokens, word, branchPoints } = (this.prompt = options.prompt);
    // The next key most often has this same prompt, and needs its last token computed again for the logits.
    this.settledLength = tokens.length - 1;
    this.branchPoints = [...branchPoints, this.settledLength];
    this.lengthMax = tokens.length + word.length + HEALING_TOKENS_MAX + options.maxTokens;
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
    const { maxTokens, minConfidence } = this.options;
    const stops = {
      picks: maxTokens - this.outputTokens,
      probability: minConfidence && minConfidence / this.probability,
      atLineEnd: true,
    };
    return { guesses, required, stops, logitsKept: Math.max(0, PICKS_WITH_KEPT_LOGITS - this.picks.length) };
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
    this.successor?.inherit(this);
  }

  /**
   * Reuses the picks of earlier generations, the latest first, for as long as one of them made a pick after exactly the
   * same tokens. So a key inside a word gets its first token with no step, and a key that matches an earlier output
   * computes nothing again.
   */
  async replay(earlier: readonly HealedGeneration[], engine: Pick<Engine, "pickAgain">): Promise<void> {
    this.earlierOutputs = earlier.map(({ tokens, prompt }) =>
      tokens.slice(Math.max(0, prompt.tokens.length - ECHO_LEAD_TOKENS)),
    );
    while (!this.finished) {
      const picks = earlier.flatMap((each) => each.pickAfter(this.tokens) ?? []);
      const pick = picks.find(({ required }) => required === this.unspelled) ?? picks[0];
      if (!pick) break;
      const kept = pick.required === this.unspelled ? undefined : pick.choice.keptLogits;
      const choice = (kept && (await engine.pickAgain(kept, this.unspelled))) || this.ifStillBest(pick);
      if (!choice) break;
      this.append(choice);
    }
    // The last may have a step under way.
    if (earlier[0]) earlier[0].successor = this;
  }

  /** Whether it has made a pick wherever `earlier` made one. */
  supersedes(earlier: HealedGeneration): boolean {
    const [start, earlierStart] = [this.prompt.tokens.length, earlier.prompt.tokens.length];
    const isCovered = start <= earlierStart && earlierStart + earlier.picks.length <= start + this.picks.length;
    return isCovered && sharedPrefixLength(this.tokens, earlier.tokens) === earlier.tokens.length;
  }

  /** A generation that writes on from here to the end of a line: what the user will want after accepting this one. */
  nextLine(lengthMax: number): HealedGeneration {
    const room = lengthMax - this.tokens.length - HEALING_TOKENS_MAX;
    const nextLine = new HealedGeneration({
      ...this.options,
      prompt: { tokens: this.tokens, word: [], branchPoints: [...this.branchPoints] },
      maxTokens: Math.min(this.options.maxTokens, room),
      isComplete: (output) => /\S.*\n/.test(output),
      isStranded: undefined,
      onFirstToken: undefined,
    });
    if (room < 1) nextLine.ending = "limit";
    return nextLine;
  }

  /** Generations that each take a runner-up at one pick, likeliest first, and go on greedily from there. */
  branches(count: number): HealedGeneration[] {
    let probability = 1;
    const forks = this.picks.map(({ choice }, index) => {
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
        for (const { choice } of this.picks.slice(0, index)) branch.append(choice);
        branch.append({ ...runnerUp, runnerUp });
        return branch;
      });
  }

  /** The pick that this generation made when it had exactly `tokens`. */
  private pickAfter(tokens: readonly Token[]): TokenPick | undefined {
    const pick = this.picks[tokens.length - this.prompt.tokens.length];
    return pick && sharedPrefixLength(tokens, this.tokens) === tokens.length ? pick : undefined;
  }

  /** A token that was the best is still the best when more of the word is known, if it agrees with the longer word. */
  private ifStillBest({ choice, required }: TokenPick): Choice | undefined {
    const { unspelled } = this;
    if (required === unspelled) return choice;
    if (choice.token === NO_TOKEN || this.vocabulary.isMarker(choice.token)) return undefined;
    const piece = this.vocabulary.piece(choice.token);
    const agrees = piece.startsWith(unspelled) || (piece !== "" && unspelled.startsWith(piece));
    const isSure = this.options.minConfidence === 0 || choice.probability >= REUSED_PROBABILITY_MIN;
    return unspelled.startsWith(required) && agrees && isSure ? choice : undefined;
  }

  private inherit(from: HealedGeneration): void {
    const pick = this.finished || this.hasProposed ? undefined : from.pickAfter(this.tokens);
    const choice = pick && this.ifStillBest(pick);
    if (choice) this.append(choice);
  }

  private startFrom(prompt: Prompt): void {
    this.prompt = prompt;
    this.tokens = [...prompt.tokens];
    this.word = this.vocabulary.spell(prompt.word);
    this.written = "";
    this.picks = [];
    this.probability = 1;
  }

  /** A model that dislikes the word, such as a long run of spaces, may spell it a byte to a step. */
  private stopHealingIfSlow(): void {
    const { tokens, word } = this.prompt;
    const isSlow = this.tokens.length >= tokens.length + word.length + HEALING_TOKENS_MAX && this.unspelled !== "";
    if (isSlow) this.startFrom(withoutHealing(this.prompt));
  }

  private append(choice: Choice): void {
    const isFirst = this.outputTokens === 0;
    this.take(choice);
    if (isFirst && (this.outputTokens > 0 || this.finished)) this.options.onFirstToken?.();
  }

  private take(choice: Choice): void {
    const { token } = choice;
    this.picks.push({ choice, required: this.unspelled });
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
