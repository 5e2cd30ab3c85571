import { isDeepStrictEqual } from "node:util";
import { LRUCache } from "lru-cache";
import type { Source } from "../completion/context/ranking";
import type { CompletionRequest } from "../completion/request";
import type { ChatAnswer } from "../protocol/chat";
import { hasCode, type PilotlightError, type Problem, problemOf } from "../base/errors";
import type { Role } from "../protocol/messages";
import { originOf, type ServerKeys, type ServerStatus } from "../protocol/team";
import type { Clock } from "../base/clock";
import { answer, orderOf, type Question } from "./chat";
import { TeamCompleter } from "./completer";
import type { Connection } from "./connection";
import { ServedModel } from "./served-model";

const RETRY_MS = { first: 1000, last: 30_000 };
/** One user's clients seldom have more than one. */
const KEYS_MAX = 4;

export interface ServerChoice {
  role: Role;
  url: string;
  model: string;
  timeoutSeconds: number;
}

/** One role's server. While it is down no request waits for it: a timer asks until it is back. */
export class TeamServer implements Disposable {
  private readonly completer: TeamCompleter;
  /** By API key, so that no client gets in on another's. */
  private readonly models = new LRUCache<string, Promise<ServedModel>>({ max: KEYS_MAX });
  /** The latest, whoever's key found it. It is for what can be known without asking. */
  private found?: ServedModel;
  /** How the last request with each key ended, the latest first. */
  private readonly outcomes = new LRUCache<string, { failure: Problem | null }>({ max: KEYS_MAX });
  private outage?: PilotlightError;
  private retry?: Disposable;
  /** Reset only by a real answer, since an overloaded server passes its health check. */
  private retryMs = RETRY_MS.first;
  private isDisposed = false;

  constructor(
    readonly choice: ServerChoice,
    private readonly clock: Clock,
    private readonly onChange: () => void,
  ) {
    this.completer = new TeamCompleter(clock);
  }

  get isDown(): boolean {
    return this.outage !== undefined;
  }

  /** For a client with these keys. One that has said nothing of keys hears how anyone's latest request went. */
  statusFor(keys?: ServerKeys): ServerStatus {
    const { name = null, contextTokens = null } = this.found ?? {};
    const outcome = keys ? this.outcomes.peek(this.keyIn(keys)) : [...this.outcomes.values()][0];
    return {
      ...{ url: this.choice.url, model: name, contextTokens },
      problem: this.outage ? problemOf(this.outage) : null,
      failure: outcome?.failure ?? null,
      isAnswering: outcome?.failure === null,
    };
  }

  /** Asks at once whether it is back and takes the key. It sends no code, and the status tells the result. */
  async tryAgain(keys: ServerKeys): Promise<void> {
    this.retry?.[Symbol.dispose]();
    this.outage = undefined;
    this.models.delete(this.keyIn(keys));
    await this.use(keys, () => Promise.resolve(this.noteAnswer(keys))).catch(() => undefined);
  }

  forget(owner: string): void {
    this.completer.forget(owner);
  }

  async complete(
    request: CompletionRequest,
    keys: ServerKeys,
    signal: AbortSignal,
  ): ReturnType<TeamCompleter["complete"]> {
    const outcome = await this.use(keys, (model) => this.completer.complete(model, request, signal));
    if (outcome && "record" in outcome) this.noteAnswer(keys);
    return outcome;
  }

  /** Until the server has told its context, there is no knowing what fits. */
  async refreshContext(request: CompletionRequest, gather: () => Promise<Source[]>): Promise<string[]> {
    return this.found ? this.completer.refreshContext(request, await gather(), this.found) : [];
  }

  async chat(question: Question, keys: ServerKeys): Promise<ChatAnswer> {
    const { signal } = question;
    const stopped = new Promise<undefined>((resolve) => signal.addEventListener("abort", () => resolve(undefined)));
    const order =
      !signal.aborted && (await Promise.race([stopped, this.use(keys, (model) => orderOf(model, question))]));
    if (!order) return { text: "", thinking: "", ending: "stopped" };
    const answered = await this.use(keys, () => answer(order, question, this.clock));
    if (answered.ending !== "stopped") this.noteAnswer(keys);
    return answered;
  }

  countTokens(text: string, keys: ServerKeys): Promise<number> {
    return this.use(keys, (model) => model.countTokens(text));
  }

  [Symbol.dispose](): void {
    this.isDisposed = true;
    this.retry?.[Symbol.dispose]();
  }

  private async use<R>(keys: ServerKeys, job: (model: ServedModel) => Promise<R>): Promise<R> {
    if (this.outage) throw this.outage;
    const key = this.keyIn(keys);
    const model = this.models.get(key) ?? this.findModel(key);
    this.models.set(key, model);
    try {
      return await job(await model);
    } catch (error) {
      // Whatever went wrong, the server may have another model now.
      const isOurs = hasCode(error, "request-too-large");
      if (!isOurs && this.models.peek(key) === model) this.models.delete(key);
      if (hasCode(error, "server-key-refused", "server-failed")) this.noteOutcome(key, problemOf(error));
      throw error;
    }
  }

  private keyIn(keys: ServerKeys): string {
    return keys[originOf(this.choice.url)] ?? "";
  }

  private noteAnswer(keys: ServerKeys): void {
    this.retryMs = RETRY_MS.first;
    this.noteOutcome(this.keyIn(keys), null);
  }

  private noteOutcome(key: string, failure: Problem | null): void {
    if (this.isDown) return;
    const [latest] = this.outcomes.entries();
    const isNews = !isDeepStrictEqual(latest, [key, { failure }]);
    this.outcomes.set(key, { failure });
    if (isNews) this.onChange();
  }

  private async findModel(key: string): Promise<ServedModel> {
    const { model: wanted, role } = this.choice;
    const connection = await this.connect(key, (outage) => this.noteOutage(outage));
    const model = await ServedModel.find(connection, wanted, `server.${role}Model`);
    this.found = model;
    this.onChange();
    return model;
  }

  private async connect(key?: string, onOutage?: (outage: PilotlightError) => void): Promise<Connection> {
    // Not at the top: most services never need an HTTP client, and all would pay for loading it.
    const { Connection } = await import("./connection");
    const { url, role, timeoutSeconds: seconds } = this.choice;
    return new Connection({ url, key, patience: { seconds, setting: `server.${role}TimeoutSeconds` } }, onOutage);
  }

  private noteOutage(outage: PilotlightError): void {
    this.models.clear();
    this.outcomes.clear();
    if (this.outage) return;
    this.outage = outage;
    this.retryLater();
    this.onChange();
  }

  private retryLater(): void {
    if (this.isDisposed) return;
    this.retry = this.clock.after(this.retryMs, () => void this.checkHealth());
    this.retryMs = Math.min(2 * this.retryMs, RETRY_MS.last);
  }

  /** Any answer but an outage will do: a gateway may guard the path, or not know it. */
  private async checkHealth(): Promise<void> {
    const result = await (await this.connect()).text("/health").catch((error: unknown) => error);
    if (hasCode(result, "server-unavailable")) return this.retryLater();
    this.outage = undefined;
    this.onChange();
  }
}
