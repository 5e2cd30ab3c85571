import type { Clock } from "../../base/clock";
import type { Tokenizer } from "../../engine/tokenizer";
import type { CompletionModel, CompletionWriter } from "../backend";
import { ignoresToolFormat } from "../chat/calls";
import { RemoteCompletionWriter } from "./completion-writer";
import type { Connection } from "./connection";
import type { Dialect } from "./dialects/dialect";
import type { Found, ModelChoice } from "./discovery";

/** Fewer than code usually has, so that an estimate errs on the long side. */
const CHARACTERS_PER_TOKEN = 3;

/** One model on a team server. */
export class ServedModel implements CompletionModel {
  readonly name: string;
  readonly dialect: Dialect;
  readonly tokenizer: Tokenizer;
  readonly contextTokens: number;
  private takesTools?: boolean;

  private constructor(
    private readonly connection: Connection,
    { name, dialect }: Found,
    choice: ModelChoice,
    private readonly clock: Pick<Clock, "nowMs">,
  ) {
    this.name = name;
    this.dialect = dialect;
    this.tokenizer = dialect.tokenizer;
    this.contextTokens = dialect.contextTokens ?? choice.contextTokens;
  }

  /** Sends no text of the user's. */
  static async find(connection: Connection, choice: ModelChoice, clock: Pick<Clock, "nowMs">): Promise<ServedModel> {
    // Not at the top: most services have no server, and all would pay for building its schemas.
    const { discover } = await import("./discovery");
    return new ServedModel(connection, await discover(connection, choice, clock), choice, clock);
  }

  get serverUrl(): string {
    return this.connection.url;
  }

  estimateTokens(text: string): Promise<number> {
    return this.dialect.hasServerTokens ? Promise.resolve(text.length / CHARACTERS_PER_TOKEN) : this.countTokens(text);
  }

  createWriter(): CompletionWriter {
    return new RemoteCompletionWriter(this, this.clock);
  }

  /** Call when a request has got all that it wanted, which only its caller can tell. */
  noteAnswer(): void {
    this.connection.observer?.onAnswer();
  }

  async callsTools(): Promise<boolean> {
    return (this.takesTools ??= !ignoresToolFormat(this.name) && (await this.dialect.callsTools()));
  }

  async countTokens(text: string): Promise<number> {
    return (await this.tokenizer.encode(text)).length;
  }
}
