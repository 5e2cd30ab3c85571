// What a feature may ask of a model, whether that runs on this machine or on a team server.
import type { Token } from "../engine/engine";
import type { Tokenizer } from "../engine/tokenizer";
import type { ChatAnswer, ChatParams, Message, Progress } from "../protocol/chat";
import type { PromptRecord } from "../protocol/completion";
import type { Settings } from "../protocol/settings";
import type { ServerKeys } from "../protocol/team";
import type { Hold } from "../residency/residency";
import type { Usage } from "../scheduling/generation";
import type { Submission } from "../scheduling/job";

/** Who asks: one client's settings and API keys. */
export interface Caller {
  settings: Settings;
  keys?: ServerKeys;
  /** A model on this machine that it alone uses for chat. */
  chatModel?: string;
}

/** `unset`: the settings name no model or server. `asleep`: a request would first load the model, or connect. */
export type Readiness = "unset" | "down" | "asleep" | "awake";

/** Serves one role. test/unit/backend-contract.test.ts holds every implementation to the same behaviour. */
export interface Backend {
  readiness(caller: Caller): Readiness;

  /**
   * A completion's prompt is built from its model's tokens, so the model comes first.
   * Undefined if `signal` aborts before it is ready, or if its role rests while the GPU is lent.
   */
  acquire(caller: Caller, signal?: AbortSignal): Promise<Hold<CompletionModel> | undefined>;
  /** For background work. It neither wakes a model nor keeps one awake, and sends nothing to a server. */
  acquireIfAwake(caller: Caller): Hold<CompletionModel> | undefined;
  /** After an acquired model has failed with `error`: the back end to start again on, if there is one. */
  fallbackFor(error: unknown, caller: Caller): Backend | undefined;

  /** A job that is cancelled still gets its answer, with what was written by then. */
  chat(job: ChatJob, caller: Caller): Promise<ChatAnswer>;
  /** Whether the model can be offered tools. It wakes no model, and sends no text of the user's. */
  callsTools(caller: Caller): Promise<boolean>;
  countTokens(text: string, caller: Caller): Promise<number>;

  /** A request is likely to come. A failure shows in the status. */
  anticipate(caller: Caller): Promise<void>;
  /** Tries at once whatever has failed. The result shows in the status. */
  tryAgain(caller: Caller): Promise<void>;
  /** Drops what is cached for these documents or chats. */
  forget(owners: string[]): Promise<void>;
}

export interface CompletionModel {
  readonly tokenizer: Tokenizer;
  readonly contextTokens: number;
  /** Absent for a model on this machine. */
  readonly serverUrl?: string;
  /** Exact where counting is free. It never sends the text anywhere. */
  estimateTokens(text: string): Promise<number>;
  /** Use one writer for each document, since it may reuse the work of its earlier jobs. */
  createWriter(): CompletionWriter;
}

export interface CompletionWriter {
  /** Undefined if the job's signal aborts first. */
  write(job: CompletionJob): Promise<CompletionOutput | undefined>;
  /** Absent on a server, which gets code only when a suggestion is wanted. */
  readonly lookahead?: Lookahead;
}

/** What a prompt would cost if it were written now. */
export interface PromptCosts {
  /** Undefined until it has been measured. */
  readonly msPerPromptToken: number | undefined;
  /** How many of `tokens` need no computing. */
  cachedLength(sequenceName: string, tokens: readonly Token[]): number;
}

/** `stepMs` is how long each step may keep a key waiting. */
export type PrefillPace = Pick<Submission, "isAwaited" | "stepMs">;

/** Work for a pause, which makes a later `write` quick. */
export interface Lookahead extends PromptCosts {
  prefetch(job: CompletionJob): Promise<void>;
  /** Computes the line after the last output, for when the user has accepted that. */
  prefetchNextLine(signal: AbortSignal): Promise<void>;
  /** Computes only the prompt. Resolves to whether it got to the end. */
  prefill(job: CompletionJob, pace: PrefillPace): Promise<boolean>;
}

export interface Prompt {
  tokens: Token[];
  /** The unfinished word, taken off the prompt. Output must begin with its bytes, which is called healing it. */
  word: Token[];
  /** Ascending positions, short of the end, where the next prompt is likely to differ from this one. */
  branchPoints: number[];
}

/** The same prompt with its word left on, in the tokens that the user's text gave it. */
export function withoutHealing(prompt: Prompt): Prompt {
  return { ...prompt, tokens: [...prompt.tokens, ...prompt.word], word: [] };
}

/** For a model that never moves, so that nothing interrupts its holder and there is nothing to release. */
export function holdOnFixedModel<Model>(model: Model): Hold<Model> {
  return { model, interruption: new AbortController().signal, [Symbol.dispose]: () => undefined };
}

/** Spelling the word may take this many more tokens than the prompt's own spelling, so the context must have room for them. */
export const HEALING_TOKENS_MAX = 3;

/** When a suggestion is long enough. They are pure functions of the output so far. */
export interface StopRules {
  /** Output ends before the token that would take its probability below this. */
  minConfidence: number;
  /** Whether more output could no longer change the suggestion. */
  isComplete: (output: string) => boolean;
  /** Whether this output could not be offered if it ended here, for example because it leaves a bracket open. */
  isStranded?: (output: string) => boolean;
}

export interface CompletionJob extends StopRules {
  /** Names the cached state that this prompt continues. It starts with the document's owner. */
  sequenceName: string;
  /** The document, as `forget` names it. */
  owner: string;
  prompt: Prompt;
  maxTokens: number;
  /** How many other outputs to try for. A back end may give fewer. */
  alternatives: number;
  /** Set if no key is waiting for it. On a model that it shares, everything else then goes first. */
  background?: PrefillPace;
  signal: AbortSignal;
}

/** `doubt`: the model was not sure enough of its next token. */
export type Ending = "natural" | "limit" | "doubt";

/** What the model wrote beyond the word. */
export interface Written {
  output: string;
  ending?: Ending;
}

export interface CompletionOutput {
  best: Written;
  alternatives: Written[];
  usage: Usage;
  /** The prompt's length with its word. */
  promptTokens: number;
  firstTokenAtMs?: number;
  /** What the model saw and wrote. It is a function because it is seldom wanted. */
  readBack: () => Pick<PromptRecord, "tokens" | "parts">;
}

export interface ChatJob extends Pick<ChatParams, "tools" | "toolChoice"> {
  /** The conversation, as `forget` names it. */
  owner: string;
  system: string;
  messages: Message[];
  /** Whether the model may think before it answers. */
  thinking: boolean;
  /** An answer that broke off. The model goes on from its end. */
  answerStart?: string;
  signal: AbortSignal;
  onProgress: (progress: Progress) => void;
}
