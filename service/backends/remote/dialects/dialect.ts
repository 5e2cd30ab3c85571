// How one kind of server is asked, and what it answers, in shapes that all kinds share.
import type { Token } from "../../../engine/engine";
import type { RawCall, ToolDeclaration, Turn } from "../../../engine/templates";
import type { Tokenizer } from "../../../engine/tokenizer";
import type { Role } from "../../../protocol/roles";
import type { Settings } from "../../../protocol/settings";
import type { Usage } from "../../../scheduling/generation";
import type { Connection } from "../connection";
import type { MarkerBreaks } from "../marker-breaks";

/** What a server is asked about when it is probed, so that it gets no text of the user's. */
export const PROBE = "A question";
export const PROBE_TURNS: Turn[] = [{ role: "user", content: PROBE }];
export const PROBE_TOOLS: ToolDeclaration[] = [
  { type: "function", function: { name: "probe", description: "", parameters: { type: "object", properties: {} } } },
];

/** One model of a server, in one role. */
export interface Target {
  connection: Connection;
  model: string;
  role: Role;
}

export interface Dialect {
  /** The context that is in force. Undefined if the server does not say. */
  readonly contextTokens: number | undefined;
  readonly tokenizer: Tokenizer;
  /** False where `tokenizer` only estimates, on this machine. */
  readonly hasServerTokens: boolean;
  readonly breaks: MarkerBreaks;

  complete(request: TextRequest, signal: AbortSignal): AsyncIterable<Chunk>;
  chat(request: ChatRequest, signal: AbortSignal): AsyncIterable<Chunk>;

  // None of these sends any text of the user's.
  callsTools(): Promise<boolean>;
  /** Whether the model goes on from a last message of its own, and does not start another. */
  continuesAnswers(): Promise<boolean>;
  /** How the template starts an answer. Empty if the server parts thinking from the answer anyway, or does not say. */
  answerOpening(thinking: boolean): Promise<string>;
  /** What this role does without, as sentences for the user. */
  losses(): Promise<string[]>;
}

export interface TextRequest {
  tokens: readonly Token[];
  /** What the output should begin with. A server may ignore it. */
  start: string;
  maxTokens: number;
  wantsProbabilities: boolean;
}

export interface ChatRequest {
  messages: Turn[];
  tools: ToolDeclaration[];
  toolChoice: "auto" | "required";
  /** The last message is the start of the answer. */
  isContinued: boolean;
  thinking: boolean;
  thinkingTokens: number;
  maxTokens: number;
  settings: Settings;
}

/** A token or a few. */
export interface Chunk {
  text: string;
  /** Only where the server separates it from the answer. */
  thinking: string;
  /** Pieces of tool calls. Those with one index belong together. */
  calls: (RawCall & { index: number })[];
  /** Undefined unless it was asked for, and the server gives it. */
  probability?: number;
  ending?: "stop" | "length";
  /** So far. */
  usage?: Usage;
  /** The server's own time for all that it wrote. Ollama holds a call back until it is whole, so our clock would mislead. */
  writingSeconds?: number;
}

export function probabilityOf(logs: readonly (number | null | undefined)[]): number | undefined {
  return logs.length > 0 ? Math.exp(logs.reduce<number>((sum, log) => sum + (log ?? 0), 0)) : undefined;
}
