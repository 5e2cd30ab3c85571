import { type Choice, NO_TOKEN, type Sampling, type Token } from "../../engine/engine";
import type { Vocabulary } from "../../engine/vocabulary";
import type { Ending } from "../../protocol/chat";
import type { Generation, Proposal, DraftHints } from "../../scheduling/generation";
import type { ThinkingSplitter } from "../chat/thinking";
import { StopTexts } from "./stop-texts";

const PENALISED_TOKENS = 64;
const STOP_CHARACTERS_MAX = 64;
/** A sequence keeps at most 32 checkpoints, and each costs a copy of its state. */
const BRANCH_POINTS_MAX = 24;

export interface ChatGenerationOptions {
  prompt: Token[];
  vocabulary: Vocabulary;
  /** The tokens that end a turn. */
  endings: ReadonlySet<Token>;
  /** Text that does so. */
  stops: string[];
  /** The answer ends before the first of these, which thinking and calls may still contain. */
  cutAt?: string[];
  callStart?: string;
  /** Says when the model is thinking. */
  splitter: ThinkingSplitter;
  /** The engine's number for the grammar of its tool calls, and the part of the prompt that this covers. */
  constraint?: { grammar: number; opening: Token[] };
  /** Appended as if the model had written it, once it has thought for `thinkingTokens`. */
  closeThinking: Token[];
  /** Appended in the same way, as soon as it is not thinking. */
  requiredCall?: { text: string; tokens: Token[] };
  thinkingTokens: number;
  lengthMax: number;
  /** If set, it counts as finished after this many more tokens, until `beginInstalment`. */
  instalmentTokens?: number;
  sampling: Omit<Sampling, "penalisedTokens" | "recent" | "seed" | "constraint">;
  /** Each pick has the next seed, so the draws do not depend on how the picks fall into steps. */
  seed: number;
  onText: (text: string) => void;
  isEnough: () => boolean;
  onPick: () => void;
}

/** Samples one answer. */
export class ChatGeneration implements Generation {
  readonly tokens: Token[];
  readonly settledLength: number;
  readonly branchPoints: number[];
  lengthMax: number;
  generated = 0;
  ending?: Ending;

  private readonly decoder = new TextDecoder("utf-8", { ignoreBOM: true });
  private readonly cutter: StopTexts;
  private tail = "";
  private hasStartedCall = false;
  private isCalling = false;

  constructor(private readonly options: ChatGenerationOptions) {
    this.tokens = [...options.prompt];
    this.lengthMax = options.lengthMax;
    this.cutter = new StopTexts(options.cutAt ?? []);
    this.endLongThinking();
    this.startRequiredCall();
    this.settledLength = this.tokens.length - 1;
    // An edited question differs from this prompt after the end of a turn, as does a template's rewritten answer.
    // Regenerating needs the last token again, for its logits.
    const turnEnds = this.tokens.flatMap((token, index) =>
      options.endings.has(token) && index + 1 < this.settledLength ? index + 1 : [],
    );
    this.branchPoints = [...turnEnds.slice(-BRANCH_POINTS_MAX), this.settledLength];
  }

  get finished(): boolean {
    return this.ending !== undefined || this.tokens.length >= this.lengthMax;
  }

  /** Whether one of `cutAt` has ended it. */
  get wasCut(): boolean {
    return this.cutter.hasStopped;
  }

  beginInstalment(): void {
    const { lengthMax, instalmentTokens = Infinity } = this.options;
    this.lengthMax = Math.min(lengthMax, this.tokens.length + instalmentTokens);
  }

  propose(): Proposal {
    const { sampling, prompt, seed, thinkingTokens, constraint, cutAt = [] } = this.options;
    const recent = this.tokens.slice(Math.max(prompt.length, this.tokens.length - PENALISED_TOKENS));
    const draw: Sampling = { ...sampling, penalisedTokens: PENALISED_TOKENS, recent, seed: seed + this.generated };
    if (constraint) {
      const answer = [...constraint.opening, ...this.tokens.slice(prompt.length)];
      draw.constraint = { grammar: constraint.grammar, answer };
    }
    // Thinking may begin with any token, and is closed here once it has had its tokens.
    const untilThinkingEnds = this.generated < thinkingTokens ? thinkingTokens - this.generated : Infinity;
    const picks = Math.min(this.lengthMax - this.tokens.length, untilThinkingEnds);
    const atLineEnd = cutAt.some((stop) => stop.includes("\n"));
    return { guesses: [], required: [""], sampling: draw, stops: { picks, probability: 0, atLineEnd } };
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
    const isAtStop = this.wasCut || this.options.stops.some((stop) => this.tail.endsWith(stop));
    if (isAtStop || this.options.isEnough()) return this.end("complete");
    this.endLongThinking();
    this.startRequiredCall();
    if (this.tokens.length >= this.options.lengthMax) this.end("limit");
  }

  end(ending: Ending): void {
    this.ending ??= ending;
    const held = this.cutter.flush();
    if (held !== "") this.options.onText(held);
  }

  private append(token: Token): void {
    const { vocabulary, splitter, callStart, onText } = this.options;
    this.tokens.push(token);
    const text = this.decoder.decode(Buffer.from(vocabulary.piece(token), "latin1"), { stream: true });
    this.tail = (this.tail + text).slice(-STOP_CHARACTERS_MAX);
    const wasThinking = splitter.phase === "thinking";
    splitter.push(text);
    this.isCalling ||= callStart !== undefined && !wasThinking && this.tail.includes(callStart.trim());
    const mayCut = splitter.phase === "answering" && !wasThinking && !this.isCalling;
    onText(mayCut ? this.cutter.push(text) : this.cutter.flush() + text);
  }

  private startRequiredCall(): void {
    const { splitter, requiredCall } = this.options;
    if (!requiredCall || this.hasStartedCall || splitter.phase === "thinking") return;
    this.hasStartedCall = true;
    const hasRoom = this.tokens.length + requiredCall.tokens.length < this.lengthMax;
    // With some models it is the call that has ended the thinking.
    if (hasRoom && !this.tail.includes(requiredCall.text.trim()))
      for (const token of requiredCall.tokens) this.append(token);
  }

  private endLongThinking(): void {
    const { splitter, thinkingTokens, closeThinking } = this.options;
    const hasRoom = this.tokens.length + closeThinking.length < this.lengthMax;
    if (splitter.phase !== "thinking" || this.generated < thinkingTokens || !hasRoom) return;
    for (const token of closeThinking) this.append(token);
  }
}
