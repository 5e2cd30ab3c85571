// The calls that the service makes to its engine process. birpc carries them over Node's IPC channel, as JSON.
import { messageOf } from "../base/errors";
import type { Addon } from "./addon";
import type { Choice, EngineControl, Feed, ModelInfo, Stops } from "./engine";
import type { TemplateCalls } from "./template-calls";

/** Beside the channel for these calls is a pipe for raw state bytes. This is the worker's descriptor for it. */
export const STATE_PIPE = 4;

/** As much of a run as can be sent. */
export interface RunOrder {
  stops: Stops;
  reportsPicks: boolean;
}

export interface WorkerCalls
  extends Omit<EngineControl, "step">, Omit<Addon, "loadModel" | "readAhead">, TemplateCalls {
  /** Does nothing. An answer shows that the process is not frozen. */
  ping(): Promise<void>;
  /** Comes before the addon's calls. It is a call itself, so that the reason for a failure reaches the service. */
  loadAddon(): Promise<void>;
  /** In place of `loadAddon`, for a process that serves only `TemplateCalls`. */
  loadTemplates(): Promise<void>;
  readAhead(path: string): Promise<void>;
  loadModel(...args: Parameters<Addon["loadModel"]>): Promise<void>;
  step(feeds: Feed[], run?: RunOrder): Promise<Choice[][]>;
  /** Ends a run after the step that is under way. */
  interrupt(): Promise<void>;
  /** Not for a model that was loaded as a known one. */
  describe(): Promise<ModelInfo>;
  /** Until then, tokenizing gives the same tokens in more time. Resolves to false if it was loaded already. */
  loadTokenizer(): Promise<boolean>;
  stateLength(buffer: number): Promise<number>;
  /** Writes a saved state to the pipe. */
  sendState(buffer: number): Promise<void>;
  /** Fills a new buffer from the pipe. */
  receiveState(buffer: number, length: number): Promise<void>;
}

/** What the engine process tells the service unasked. */
export interface EngineEvents {
  /** The latest picks of the run under way. */
  picked: (picks: Choice[]) => void;
}

export interface WorkerCall {
  method: keyof WorkerCalls;
  args: unknown[];
}

/** One of birpc's messages. The reply to a call that failed has the error in `e`. */
interface Message<Failure> {
  e?: Failure;
}

interface PlainError {
  message: string;
  code?: string;
}

/** As JSON, an Error would lose its message. */
export function withErrorAsData(message: Message<unknown>): Message<unknown> {
  if (!message.e) return message;
  const plain: PlainError = { message: messageOf(message.e), code: (message.e as { code?: string }).code };
  return { ...message, e: plain };
}

export function withErrorRestored(message: Message<PlainError>): Message<PlainError> {
  if (!message.e) return message;
  return { ...message, e: Object.assign(new Error(message.e.message), { code: message.e.code }) };
}
