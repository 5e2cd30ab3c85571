import type { PromptCosts } from "../backends/backend";
import type { Token } from "../engine/engine";
import type { Tokenizer } from "../engine/tokenizer";
import { applyCut, chooseCut, type Cut, suits, worthOf } from "./layouts/cut";
import { type Prompt, promptFrom, type PromptParts } from "./layouts/prompt";

/** A suggestion that takes longer comes after the next key of someone who is typing. */
const WAIT_MS_MAX = 200;
/** However slow the engine: about three lines before the cursor and two after it. */
const BUDGET_TOKENS_MIN = 48;
/** A short prompt gives worse suggestions, so it must cost no more than this share of the full one. */
const COST_SHARE_MAX = 2 / 3;

interface Candidate {
  cut: Cut;
  prompt: Prompt;
  worth: number;
}

/** Decides, for one document, when the full prompt would keep the user waiting, and what to ask in its place. */
export class ShortPrompts {
  /** Kept from key to key, so that typing on only appends to the short prompt. */
  private cut?: Cut;

  constructor(
    /** Short prompts have a sequence of their own, so that keys and the computing of the full prompt do not undo each other. */
    readonly sequenceName: string,
    private readonly tokenizer: Tokenizer,
  ) {}

  /** Whether the last choice was a short prompt, and the full one has yet to be computed. */
  get isInUse(): boolean {
    return this.cut !== undefined;
  }

  end(): void {
    this.cut = undefined;
  }

  /** Undefined if `full` is the better choice, as it is until the engine's speed has been measured. */
  async insteadOf(full: Prompt, fullSequenceName: string, costs: PromptCosts): Promise<Prompt | undefined> {
    const { parts, word } = full;
    const earlier = this.cut;
    this.end();
    if (!parts || costs.msPerPromptToken === undefined) return undefined;
    const tokensInTime = Math.floor(WAIT_MS_MAX / costs.msPerPromptToken);
    const fullCost = full.tokens.length - costs.cachedLength(fullSequenceName, full.tokens);
    if (fullCost <= tokensInTime) return undefined;

    const budgetTokens = Math.max(BUDGET_TOKENS_MIN, tokensInTime);
    const cachedLength = (tokens: readonly Token[]): number => costs.cachedLength(this.sequenceName, tokens);
    const costOf = ({ tokens }: Prompt): number => tokens.length - cachedLength(tokens);
    const sources = [parts, ...((await full.partsFromOtherStarts?.()) ?? [])];
    const candidateOf = (cut: Cut, source: PromptParts): Candidate => ({
      cut,
      prompt: this.promptOf(cut, source, word),
      worth: worthOf(cut, source),
    });

    const source = earlier && sources.find((each) => suits(earlier, each));
    let best = earlier && source && candidateOf(earlier, source);
    if (!best || costOf(best.prompt) > budgetTokens) {
      const options = { tokenizer: this.tokenizer, budgetTokens, cachedLength };
      const candidates = await Promise.all(
        sources.map(async (each) => candidateOf(await chooseCut(each, options), each)),
      );
      best = candidates.reduce((a, b) => (b.worth > a.worth ? b : a));
    }
    if (costOf(best.prompt) > COST_SHARE_MAX * fullCost) return undefined;
    this.cut = best.cut;
    return best.prompt;
  }

  /** The least that a key ever gets: on a slow engine with nothing cached. Undefined if that leaves nothing out. */
  async shortest({ tokens, parts, word }: Prompt): Promise<Prompt | undefined> {
    if (!parts) return undefined;
    const options = { tokenizer: this.tokenizer, budgetTokens: BUDGET_TOKENS_MIN, cachedLength: () => 0 };
    const short = this.promptOf(await chooseCut(parts, options), parts, word);
    return short.tokens.length < tokens.length ? short : undefined;
  }

  private promptOf(cut: Cut, parts: PromptParts, word: Token[]): Prompt {
    return promptFrom(applyCut(cut, parts, this.tokenizer.vocabulary), word);
  }
}
