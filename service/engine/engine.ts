// What the rest of the service knows of llama.cpp. The engine executes; it holds no queue, timer or cache policy.
import type { MemoryUse } from "../protocol/messages";

export type Token = number;
export const NO_TOKEN: Token = -1;

/** Bytes as a string with one byte to a character. A token may hold part of a UTF-8 sequence. */
export type Bytes = string;

export interface VocabularyData {
  /** Every token's bytes, joined in order. */
  pieces: Bytes;
  pieceLengths: number[];
  /** Control, end-of-text and infill tokens. */
  markers: Token[];
  /** `start` is `begin`, for a model whose every prompt starts with it. */
  roles: Partial<Record<"start" | "begin" | "end" | "prefix" | "suffix" | "middle" | "repository" | "file", Token>>;
}

/** Only dense state can be cut back to any position. The other kinds go back by checkpoint. */
export type StateKind = "dense" | "sliding-window" | "hybrid" | "recurrent";

export interface ModelInfo {
  /** As in the file's `general.architecture`. */
  architecture: string;
  trainedTokens: number;
  kind: StateKind;
  vocabulary: VocabularyData;
  chat: {
    /** Jinja. Empty if there is none. */
    template: string;
    /** A few models have a second one for conversations with tools. */
    toolTemplate: string;
    /** The tokens that end a turn. */
    endings: Token[];
    /** Tokens that were added to the vocabulary, and are matched whole even in plain text. */
    added: Token[];
    /** Markers that swallow the white space after them. */
    trimsAfter: Token[];
    /** Whether the tokenizer puts a space before a text, as SentencePiece does. */
    addsSpace: boolean;
  };
}

/** What an earlier engine process found in the same file. */
export interface KnownModel {
  architecture: string;
  tokens: number;
  markers: Token[];
  /** Holds each token's length in 32 bits, and then the pieces. Loading the model frees it. */
  buffer: number;
}

export type KvType = "f16" | "q8_0";

export interface ContextOptions {
  tokens: number;
  sequences: number;
  stepTokens: number;
  picksPerStep: number;
  /** The most for one step. It gets fewer while other programs keep cores busy. */
  threads: number;
  /** These two decide how KV is laid out, so state moves only between contexts that agree on them. */
  flashAttention: boolean;
  kvType: KvType;
}

/** Bytes of memory, by what they are for. */
export type Need = MemoryUse["deviceBytes"];

/** What a dry run of the loader finds. */
export interface Estimate {
  /** Architecture, size and quantisation, in llama.cpp's words. */
  description: string;
  kind: StateKind;
  parameters: number;
  /** The output layer counts as one. */
  layers: number;
  /** The layers that have experts, in order. */
  expertLayers: number[];
  trainedTokens: number;
  fillsInTheMiddle: boolean;
  /** In the order of `Offload.devices`. */
  devices: Need[];
  host: Need;
  /** The most bytes of host memory that it takes in one piece. */
  largestAllocation: number;
}

/** One sequence's share of a step. `position` must be its length. */
export interface Feed {
  sequence: number;
  position: number;
  tokens: Token[];
  /**
   * Asks for a pick, which is the likeliest next token, after each of the last `required.length` tokens. Each pick must
   * agree with its entry's bytes; empty allows any token. Picking ends early at one that is not the feed's next token.
   */
  required: Bytes[];
  /** If set, picks are drawn at random instead. */
  sampling?: Sampling;
  /** For how many of its first picks the logits are kept, for `pickAgain`. */
  logitsKept?: number;
}

export interface Candidate {
  token: Token;
  /** Among the tokens that were allowed. */
  probability: number;
}

/** A pick. One that was drawn at random has only its token. */
export interface Choice extends Candidate {
  runnerUp: Candidate;
  /** A handle for `pickAgain`. */
  keptLogits?: number;
}

export interface Sampling {
  temperature: number;
  topK: number;
  topP: number;
  minP: number;
  /** These apply to the last `penalisedTokens` of `recent` and of the picks since. */
  repeatPenalty: number;
  frequencyPenalty?: number;
  presencePenalty?: number;
  penalisedTokens: number;
  recent: Token[];
  seed: number;
  /** The pick must be able to follow `answer`, and the picks since, in the grammar that was added with this number. */
  constraint?: { grammar: number; answer: Token[] };
}

export interface Grammar {
  /** GBNF. */
  rules: string;
  /** If there are any, the rules apply only from the first of these that the model writes. */
  triggerPatterns: string[];
  triggerTokens: Token[];
  /** Nor do they apply to thinking, which an answer may begin with. Empty if it may not. */
  thinkingStart: string;
  thinkingEnds: string[];
  startsInThinking: boolean;
}

/**
 * When a run must stop and ask. It also does after a marker, and after a pick that spells only part of what was
 * required. It may stop sooner.
 */
export interface Stops {
  /** After this many picks. */
  picks: number;
  /** Once the product of the picks' probabilities is below this. */
  probability: number;
  /** After a token that has a line feed. */
  atLineEnd: boolean;
  /** When another step as long as the last would take the call beyond this. */
  milliseconds: number;
}

/** Several steps in one call: the engine feeds itself its own picks, until any feed meets a stop. */
export interface Run {
  stops: Stops;
  /** Hears of all the first feed's picks so far, while later ones are computed. */
  onPicks?: (picks: readonly Choice[]) => void;
  /** Ends the run after the step that is under way. */
  signal: AbortSignal;
}

/** Which state is saved or restored. */
export type StatePart =
  /** `whole` is all of a sequence's state. `checkpoint` is only the part that cannot be cut back. */
  | { kind: "whole" | "checkpoint"; sequence: number }
  /** Dense models only. It passes through `scratch`, an empty sequence. */
  | { kind: "range"; sequence: number; from: number; to: number; scratch: number };

/** What requests and the cache use. */
export interface Engine {
  /** Safe at any time, even during a step or while off the device. */
  tokenize(texts: string[]): Promise<Token[][]>;
  /** Computes all feeds in one batch and returns each one's picks. A `run` goes on from feeds that have one pick each. */
  step(feeds: Feed[], run?: Run): Promise<Choice[][]>;
  /** A pick from the logits of an earlier one, if the engine still has them. Safe even during a step. */
  pickAgain(keptLogits: number, required: Bytes): Promise<Choice | undefined>;
  /** For `Sampling.constraint`. It lasts until it is removed, or the engine's process ends. */
  addGrammar(id: number, grammar: Grammar): Promise<void>;
  removeGrammar(id: number): Promise<void>;
  /** A step of the draft model alone, which first forgets what it holds from the feed's position on. */
  draftStep(feed: Feed): Promise<Choice[][]>;

  // These all act on the draft model's state too.
  /**
   * For state that is not dense, `length` must be 0, or that of the state just restored or shared. A sliding window can
   * also go back within the engine's last step.
   */
  truncate(sequence: number, length: number): Promise<void>;
  /**
   * Lets `target` use the cells that hold positions [from, to) of `source`, on a dense model. With an empty range, it
   * replaces the recurrent state of `target` with that of `source`.
   */
  share(source: number, target: number, from: number, to: number): Promise<void>;
  stateSize(part: StatePart): Promise<number>;
  allocateState(buffer: number, capacity: number, zeroFilled: boolean): Promise<void>;
  saveState(part: StatePart, buffer: number): Promise<void>;
  restoreState(part: StatePart, buffer: number): Promise<void>;
  freeState(buffer: number): Promise<void>;
}

/** What only the engine's owner uses. */
export interface EngineControl extends Engine {
  /** Puts the weights and an empty context on the device. On failure nothing is left there. */
  occupy(options: ContextOptions): Promise<void>;
  /** Takes both off the device. Saved states stay on the host. With no host copy, weights return from the file. */
  vacate(keepHostCopy: boolean): Promise<void>;
  /** Moves only the weights. Meanwhile the context's state can be saved, but nothing can be computed. */
  evictWeights(keepHostCopy: boolean): Promise<void>;
  restoreWeights(): Promise<void>;

  /** The model's GPUs, as their driver sees them now. */
  devices(): Promise<Device[]>;
  memoryUse(): Promise<MemoryUse>;
  /** The logits behind the last pick, for checking reuse against a cold computation. */
  lastLogits(): Promise<number[]>;
  /** How many of this context's steps replayed an earlier graph, for checking that none does after the weights move. */
  graphsReused(): Promise<number>;
  /**
   * Time spent decoding, tokenizing and truncating since the process started. The rest of a request is our overhead.
   */
  millisecondsInLlama(): Promise<number>;
}

/** Which devices take a model, by name, and how many of its layers; negative for all. No devices means the CPU. */
export interface Offload {
  devices: string[];
  layers: number;
  /** The layers whose experts stay in host memory, while the rest of the layer goes to a device. */
  hostExperts?: number[];
}

export interface Device {
  name: string;
  description: string;
  /** Its PCI address, as in 0000:01:00.0. Empty if it has none. */
  busId: string;
  integrated: boolean;
  freeBytes: number;
  totalBytes: number;
}
