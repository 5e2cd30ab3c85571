import { isDeepStrictEqual } from "node:util";
import type { Clock } from "../../base/clock";
import { PilotlightError } from "../../base/errors";
import type { ChatAnswer } from "../../protocol/chat";
import type { Role } from "../../protocol/roles";
import type { Settings } from "../../protocol/settings";
import type { ServerStatus } from "../../protocol/team";
import type { Hold } from "../../residency/residency";
import { type Backend, type Caller, type ChatJob, holdOnFixedModel, type Readiness } from "../backend";
import { prepareChat, writeAnswer } from "./chat-writer";
import { PromptTooLong } from "./failures";
import type { ServedModel } from "./served-model";
import { type ServerChoice, TeamServer } from "./team-server";
import { unlessAborted } from "./unless-aborted";

/** Of its room, for a conversation that had more tokens than was estimated. */
const SECOND_TRY_SHARE = 0.5;

export interface RemoteBackendOptions {
  role: Role;
  clock: Clock;
  onChange: () => void;
}

/** One role's model on the team server that the settings name. */
export class RemoteBackend implements Backend {
  private server?: TeamServer;

  constructor(private readonly options: RemoteBackendOptions) {}

  readiness({ settings, keys }: Caller): Readiness {
    const choice = this.choiceIn(settings);
    if (!choice) return "unset";
    const server = this.existingServer(choice);
    if (server?.isDown) return "down";
    return server?.knownModel(keys) ? "awake" : "asleep";
  }

  async acquire(caller: Caller, signal?: AbortSignal): Promise<Hold<ServedModel> | undefined> {
    if (signal?.aborted) return undefined;
    return holdOnFixedModel(await this.modelFor(caller));
  }

  acquireIfAwake({ settings, keys }: Caller): Hold<ServedModel> | undefined {
    const model = this.existingServer(this.choiceIn(settings))?.knownModel(keys);
    return model && holdOnFixedModel(model);
  }

  fallbackFor(): undefined {
    return undefined;
  }

  chat(job: ChatJob, caller: Caller): Promise<ChatAnswer> {
    return this.answer(job, caller).catch((error: unknown) => {
      if (!(error instanceof PromptTooLong)) throw error;
      return this.answer(job, caller, SECOND_TRY_SHARE);
    });
  }

  async callsTools(caller: Caller): Promise<boolean> {
    return (await this.modelFor(caller)).callsTools();
  }

  async countTokens(text: string, caller: Caller): Promise<number> {
    return (await this.modelFor(caller)).countTokens(text);
  }

  /** A server hears nothing until the user wants an answer. */
  anticipate(): Promise<void> {
    return Promise.resolve();
  }

  async tryAgain({ settings, keys }: Caller): Promise<void> {
    await this.serverFor(settings)?.tryAgain(keys);
  }

  /** A server manages its own cache. */
  forget(): Promise<void> {
    return Promise.resolve();
  }

  /** Undefined if the settings name no server. */
  statusFor({ settings, keys }: Caller): ServerStatus | undefined {
    return this.serverFor(settings)?.statusFor(keys);
  }

  /** Lets go of a server that the shared settings no longer name. */
  follow(settings: Settings): void {
    if (this.serverFor(settings)) return;
    this.server?.[Symbol.dispose]();
    this.server = undefined;
  }

  private async answer(job: ChatJob, caller: Caller, share?: number): Promise<ChatAnswer> {
    // Connecting and counting tokens cannot be cancelled, and Stop must not wait for them.
    const prepared = await unlessAborted(job.signal, async () =>
      prepareChat(await this.modelFor(caller), job, caller.settings, share),
    );
    return prepared ? writeAnswer(prepared, job, this.options.clock) : { text: "", thinking: "", ending: "stopped" };
  }

  private async modelFor({ settings, keys }: Caller): Promise<ServedModel> {
    const server = this.serverFor(settings);
    if (server) return server.model(keys);
    throw new PilotlightError("bad-setting", {
      problem: "There is no team server.",
      remedy: `Set "server.${this.options.role}Url".`,
    });
  }

  /** One client may do without a server that others go on using, so an empty address lets go of nothing. */
  private serverFor(settings: Settings): TeamServer | undefined {
    const choice = this.choiceIn(settings);
    if (!choice) return undefined;
    if (!this.existingServer(choice)) {
      this.server?.[Symbol.dispose]();
      this.server = new TeamServer(choice, this.options.clock, this.options.onChange);
    }
    return this.server;
  }

  /** Background work may carry settings from some time ago, and must not bring an old server back. */
  private existingServer(choice: ServerChoice | undefined): TeamServer | undefined {
    return isDeepStrictEqual(this.server?.choice, choice) ? this.server : undefined;
  }

  private choiceIn(settings: Settings): ServerChoice | undefined {
    const { role } = this.options;
    const url = settings[`server.${role}Url`];
    if (url === "") return undefined;
    return {
      role,
      url,
      model: settings[`server.${role}Model`],
      contextTokens: settings["server.contextTokens"],
      timeoutSeconds: settings[`server.${role}TimeoutSeconds`],
    };
  }
}
