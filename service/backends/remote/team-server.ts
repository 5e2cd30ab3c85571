import { isDeepStrictEqual } from "node:util";
import { LRUCache } from "lru-cache";
import type { Clock } from "../../base/clock";
import { hasCode, type PilotlightError, type Problem, problemOf } from "../../base/errors";
import { originOf, type ServerKeys, type ServerStatus } from "../../protocol/team";
import type { Connection, Observer } from "./connection";
import type { ModelChoice } from "./discovery";
import { UnfitServer } from "./failures";
import { ServedModel } from "./served-model";

const RETRY_MS = { first: 1000, last: 30_000 };
/** Finding a server unfit takes several requests, which no key should repeat. */
const UNFIT_MS = 60_000;
/** One user's clients seldom have more than one. */
const KEYS_MAX = 4;

export interface ServerChoice extends ModelChoice {
  url: string;
  timeoutSeconds: number;
}

/** The search for the server's model with one API key. */
interface Discovery {
  result: Promise<ServedModel>;
  model?: ServedModel;
}

/** One role's server, and whether it is up. While it is down no request waits for it: a timer asks until it is back. */
export class TeamServer implements Disposable {
  /** By API key, so that no client gets in on another's. */
  private readonly discoveries = new LRUCache<string, Discovery>({ max: KEYS_MAX });
  /** For the status: the last model found, with whichever key. */
  private lastFound?: ServedModel;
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
  ) {}

  get isDown(): boolean {
    return this.outage !== undefined;
  }

  /** Asks the server for its model, unless that is known. It sends no code. */
  async model(keys: ServerKeys = {}): Promise<ServedModel> {
    if (this.outage) throw this.outage;
    const key = this.keyIn(keys);
    return (this.discoveries.get(key) ?? this.discover(key)).result;
  }

  knownModel(keys: ServerKeys = {}): ServedModel | undefined {
    return this.discoveries.peek(this.keyIn(keys))?.model;
  }

  /** For a client with these keys. One that has said nothing of keys hears how anyone's latest request went. */
  statusFor(keys?: ServerKeys): ServerStatus {
    const outcome = keys ? this.outcomes.peek(this.keyIn(keys)) : [...this.outcomes.values()][0];
    return {
      url: this.choice.url,
      model: this.lastFound?.name ?? null,
      contextTokens: this.lastFound?.contextTokens ?? null,
      problem: this.outage ? problemOf(this.outage) : null,
      failure: outcome?.failure ?? null,
      isAnswering: outcome?.failure === null,
    };
  }

  /** Asks at once whether it is back and takes the key. It sends no code, and the status tells the result. */
  async tryAgain(keys: ServerKeys = {}): Promise<void> {
    const key = this.keyIn(keys);
    this.retry?.[Symbol.dispose]();
    this.outage = undefined;
    await this.discover(key).result.then(
      () => this.noteAnswer(key),
      () => undefined,
    );
  }

  [Symbol.dispose](): void {
    this.isDisposed = true;
    this.retry?.[Symbol.dispose]();
  }

  private keyIn(keys: ServerKeys): string {
    return keys[originOf(this.choice.url)] ?? "";
  }

  private discover(key: string): Discovery {
    // After any failure the server may have another model, so the next request asks again.
    const forget = (): void => {
      if (this.discoveries.peek(key) === discovery) this.discoveries.delete(key);
    };
    const observer: Observer = {
      onAnswer: () => this.noteAnswer(key),
      onOutage: (outage) => this.noteOutage(outage),
      onFailure: (failure) => {
        forget();
        this.noteOutcome(key, problemOf(failure));
      },
    };
    const find = async (): Promise<ServedModel> => {
      const model = await ServedModel.find(await this.connect(key, observer), this.choice, this.clock);
      discovery.model = this.lastFound = model;
      this.onChange();
      return model;
    };
    const discovery: Discovery = { result: find() };
    discovery.result.catch((error: unknown) => {
      if (!(error instanceof UnfitServer)) return forget();
      this.noteOutcome(key, problemOf(error));
      this.clock.after(UNFIT_MS, forget);
    });
    this.discoveries.set(key, discovery);
    return discovery;
  }

  private async connect(key?: string, observer?: Observer): Promise<Connection> {
    // Not at the top: most services never need an HTTP client, and all would pay for loading it.
    const { Connection } = await import("./connection");
    const { url, role, timeoutSeconds: seconds } = this.choice;
    return new Connection({ url, key, timeout: { seconds, setting: `server.${role}TimeoutSeconds` } }, observer);
  }

  private noteAnswer(key: string): void {
    this.retryMs = RETRY_MS.first;
    this.noteOutcome(key, null);
  }

  private noteOutcome(key: string, failure: Problem | null): void {
    if (this.isDown) return;
    const [latest] = this.outcomes.entries();
    const isNews = !isDeepStrictEqual(latest, [key, { failure }]);
    this.outcomes.set(key, { failure });
    if (isNews) this.onChange();
  }

  private noteOutage(outage: PilotlightError): void {
    this.discoveries.clear();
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
    // LiteLLM answers /health by having each of its models write.
    const path = this.lastFound?.dialect.hasServerTokens === false ? "/v1/models" : "/health";
    const result = await (await this.connect()).text(path).catch((error: unknown) => error);
    if (hasCode(result, "server-unavailable")) return this.retryLater();
    this.outage = undefined;
    this.onChange();
  }
}
