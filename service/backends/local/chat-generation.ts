import { type Choice, NO_TOKEN, type Sampling, type Token } from "../../engine/engine";
import type { Vocabulary } from "../../engine/vocabulary";
import type { Delta, Ending } from "../../protocol/chat";
import type { Generation, Proposal, DraftHints } from "../../scheduling/generation";
import type { ThinkingSplitter } from "../chat/thinking";

const PENALISED_TOKENS = 64;
/** A sequence keeps at most 32 checkpoints, and each costs a copy of its state. */
const BRANCH_POINTS_MAX = 24;

export interface ChatGenerationOptions {
  prompt: Token[];
  vocabulary: Vocabulary;
  /** The tokens that end a turn. */
  endings: ReadonlySet<Token>;
  splitter: ThinkingSplitter;
  /** Appended as if the model had written it, once it has thought for `thinkingTokens`. */
  closeThinking: Token[];
  thinkingTokens: number;
  lengthMax: number;
  sampling: Omit<Sampling, "penalisedTokens" | "recent" | "seed">;
  nextSeed: () => number;
  onDelta: (delta: Delta) => void;
  onPick: () => void;
}

/** Samples one answer. */
export class ChatGeneration implements Generation {
  readonly tokens: Token[];
  readonly settledLength: number;
  readonly lengthMax: number;
  readonly branchPoints: number[];
  generated = 0;
  ending?: Ending;

  private readonly decoder = new TextDecoder("utf-8", { ignoreBOM: true });

  constructor(private readonly options: ChatGenerationOptions) {
    this.tokens = [...options.prompt];
    this.lengthMax = options.lengthMax;
    this.endLongThinking();
    this.settledLength = this.tokens.length - 1;
    // An edited question differs from this prompt after the end of a turn, as does a template's rewritten answer.
    // Regenerating needs the last token again, for its logits.
    const turnEnds = this.tokens.flatMap((token, index) =>
      options.endings.has(token) && index + 1 < this.settledLength ? index + 1 : [],
    );
    this.branchPoints = [...turnEnds.slice(-BRANCH_POINTS_MAX), this.settledLength];
  }

  get finished(): boolean {
    return this.ending !== undefined;
  }

  propose(): Proposal {
    const { sampling, prompt, nextSeed, thinkingTokens } = this.options;
    const recent = this.tokens.slice(Math.max(prompt.length, this.tokens.length - PENALISED_TOKENS));
    const draw = { ...sampling, penalisedTokens: PENALISED_TOKENS, recent, seed: nextSeed() };
    // Thinking may begin with any token, and is closed here once it has had its tokens.
    const untilThinkingEnds = this.generated < thinkingTokens ? thinkingTokens - this.generated : Infinity;
    const picks = Math.min(this.lengthMax - this.tokens.length, untilThinkingEnds);
    return { guesses: [], required: [""], sampling: draw, stops: { picks, probability: 0, atLineEnd: false } };
  }

  /** Each token is still drawn from the model's own odds. A guess counts only if the draw happens to equal it. */
  draftHints(): DraftHints | undefined {
    return this.generated > 0 ? { tokensMax: this.lengthMax - this.tokens.length - 1, earlierOutputs: [] } : undefined;
  }

  accept({ token }: Choice): void {
    if (token === NO_TOKEN || this.options.endings.has(token)) return this.end("complete");
    this.generated++;
    this.options.onPick();
    this.append(token);
    this.endLongThinking();
    if (this.tokens.length >= this.lengthMax) this.end("limit");
  }

  end(ending: Ending): void {
    this.ending ??= ending;
    this.options.onDelta(this.options.splitter.flush());
  }

  private append(token: Token): void {
    const { vocabulary, splitter, onDelta } = this.options;
    this.tokens.push(token);
    onDelta(splitter.push(this.decoder.decode(Buffer.from(vocabulary.piece(token), "latin1"), { stream: true })));
  }

  private endLongThinking(): void {
    const { splitter, thinkingTokens, closeThinking } = this.options;
    const hasRoom = this.tokens.length + closeThinking.length < this.lengthMax;
    if (splitter.phase !== "thinking" || this.generated < thinkingTokens || !hasRoom) return;
    for (const token of closeThinking) this.append(token);
  }
}
