import { sharedPrefixLength } from "../../cache/tokens";
import {
  type Bytes,
  type Choice,
  type Engine,
  type Feed,
  NO_TOKEN,
  type Run,
  type StatePart,
  type Token,
} from "../../engine/engine";
import { stepsOfRun } from "../../engine/run-steps";

/** The draft model catches up in batches, which cost it less than a token at a time. */
const BEHIND_TOKENS_MAX = 32;
/** Guessing ends once the draft model gives its guesses so far less than this chance. */
const PROBABILITY_MIN = 0.4;

/** How the draft model's copy of a sequence differs from the main model's. They agree up to `position`. */
interface Gap {
  position: number;
  /** The tokens from there on that the draft model has yet to compute. */
  behind: Token[];
  /** The tokens from there on that only the draft model has computed. */
  ahead: Token[];
}

/**
 * An engine with a draft model, which may lag behind the main model or run ahead of it. The two are brought level
 * before state is shared or saved, so the cache can treat them as one.
 */
export class DraftedEngine implements Engine {
  private readonly gaps = new Map<number, Gap>();

  constructor(
    private readonly engine: Engine,
    private readonly stepTokens: () => number,
  ) {}

  /** What the draft model expects after a feed that the model has yet to compute. */
  async guess({ sequence, position, tokens }: Omit<Feed, "required">, count: number): Promise<Choice[]> {
    const gap = this.gaps.get(sequence) ?? { position, behind: [], ahead: [] };
    this.gaps.set(sequence, gap);
    gap.ahead = [];
    const guesses: Choice[] = [];
    let unseen = [...gap.behind, ...tokens];
    let probability = 1;
    while (guesses.length < count && probability >= PROBABILITY_MIN) {
      const feed = { sequence, position: gap.position + gap.ahead.length, tokens: unseen, required: [""] };
      const guess = (await this.engine.draftStep(feed))[0]?.[0];
      gap.ahead.push(...unseen);
      if (!guess || guess.token === NO_TOKEN) break;
      guesses.push(guess);
      unseen = [guess.token];
      probability *= guess.probability;
    }
    return guesses;
  }

  async step(feeds: Feed[], run?: Run): Promise<Choice[][]> {
    const picks = await this.engine.step(feeds, run);
    const steps = run ? feeds.flatMap((feed, index) => stepsOfRun(feed, picks[index] ?? [])) : feeds;
    for (const { sequence, position, tokens } of steps) {
      const gap = this.gaps.get(sequence) ?? { position, behind: [], ahead: [] };
      const all = [...gap.behind, ...tokens];
      const agreed = sharedPrefixLength(all, gap.ahead);
      const behind = all.slice(agreed);
      this.gaps.set(sequence, { position: gap.position + agreed, behind, ahead: gap.ahead.slice(agreed) });
      if (behind.length > BEHIND_TOKENS_MAX) await this.closeGap(sequence);
    }
    return picks;
  }

  truncate(sequence: number, length: number): Promise<void> {
    const gap = this.gaps.get(sequence);
    if (gap && length > gap.position) {
      for (const tokens of [gap.behind, gap.ahead]) tokens.splice(length - gap.position);
    } else this.gaps.delete(sequence);
    return this.engine.truncate(sequence, length);
  }

  async share(source: number, target: number, from: number, to: number): Promise<void> {
    await this.closeGap(source);
    await this.engine.share(source, target, from, to);
  }

  async stateSize(part: StatePart): Promise<number> {
    await this.closeGap(part.sequence);
    return this.engine.stateSize(part);
  }

  async saveState(part: StatePart, buffer: number): Promise<void> {
    await this.closeGap(part.sequence);
    await this.engine.saveState(part, buffer);
  }

  tokenize = (texts: string[]): Promise<Token[][]> => this.engine.tokenize(texts);
  pickAgain = (logits: number, required: Bytes): Promise<Choice | undefined> => this.engine.pickAgain(logits, required);
  addGrammar: Engine["addGrammar"] = (...args) => this.engine.addGrammar(...args);
  removeGrammar: Engine["removeGrammar"] = (id) => this.engine.removeGrammar(id);
  draftStep = (feed: Feed): Promise<Choice[][]> => this.engine.draftStep(feed);
  allocateState: Engine["allocateState"] = (...args) => this.engine.allocateState(...args);
  restoreState: Engine["restoreState"] = (...args) => this.engine.restoreState(...args);
  freeState: Engine["freeState"] = (buffer) => this.engine.freeState(buffer);

  private async closeGap(sequence: number): Promise<void> {
    const gap = this.gaps.get(sequence);
    if (!gap) return;
    this.gaps.delete(sequence);
    const { position, behind } = gap;
    if (behind.length === 0) await this.engine.truncate(sequence, position);
    for (let done = 0; done < behind.length; done += this.stepTokens()) {
      const tokens = behind.slice(done, done + this.stepTokens());
      await this.engine.draftStep({ sequence, position: position + done, tokens, required: [] });
    }
  }
}
