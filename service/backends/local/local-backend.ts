import type { Clock } from "../../base/clock";
import type { ChatAnswer } from "../../protocol/chat";
import { isOptional, type Role } from "../../protocol/roles";
import type { Settings } from "../../protocol/settings";
import type { ModelPool } from "../../residency/model-pool";
import type { Hold } from "../../residency/residency";
import type { Roles } from "../../residency/roles";
import type { Backend, Caller, ChatJob, Readiness } from "../backend";
import { answerAcrossMoves } from "./answering";
import type { LoadedModel, ModelTarget } from "./loaded-model";
import type { ToolSupport } from "./tool-support";

export interface LocalBackendOptions {
  role: Role;
  roles: Roles<LoadedModel, ModelTarget>;
  pool: ModelPool<LoadedModel, ModelTarget>;
  clock: Clock;
  toolSupport: Pick<ToolSupport, "callsTools">;
  /** The shared settings as they are now, since an answer may wait for the card for hours. */
  currentSettings: () => Settings;
}

/** One role's model on this machine. */
export class LocalBackend implements Backend {
  constructor(private readonly options: LocalBackendOptions) {}

  readiness({ settings }: Caller): Readiness {
    const { role, roles, pool } = this.options;
    const { target } = roles.assignmentOf(role, settings);
    if (!target) return "unset";
    return pool.find(target)?.state.tier === "resident" ? "awake" : "asleep";
  }

  acquire({ settings, chatModel }: Caller, signal?: AbortSignal): Promise<Hold<LoadedModel> | undefined> {
    const { role, roles, pool } = this.options;
    if (role === "chat" && chatModel !== undefined) return roles.acquireGuest(role, chatModel, settings, signal);
    // Whoever has the GPU needs the CPU too.
    if (isOptional(role) && pool.card.isLent) return Promise.resolve(undefined);
    return roles.acquire(role, settings, signal);
  }

  acquireIfAwake({ settings }: Caller): Hold<LoadedModel> | undefined {
    return this.options.roles.acquireIfAwake(this.options.role, settings);
  }

  fallbackFor(): undefined {
    return undefined;
  }

  async chat(job: ChatJob, { settings, chatModel }: Caller): Promise<ChatAnswer> {
    const { clock, currentSettings } = this.options;
    const answer = await answerAcrossMoves({
      ...job,
      clock,
      acquire: () => this.acquire({ settings: currentSettings(), chatModel }, job.signal),
      begin: ({ chatWriter }) => chatWriter.begin(job, settings),
    });
    return answer ?? { text: "", thinking: "", ending: "stopped" };
  }

  async callsTools({ settings, chatModel }: Caller): Promise<boolean> {
    const { role, roles, toolSupport } = this.options;
    const target =
      chatModel === undefined
        ? roles.assignmentOf(role, settings).target
        : roles.guestTarget(role, chatModel, settings);
    return target !== undefined && toolSupport.callsTools(target.model);
  }

  async countTokens(text: string, caller: Caller): Promise<number> {
    using hold = await this.acquire(caller);
    return (await hold?.model.chatWriter.countTokens(text)) ?? 0;
  }

  anticipate({ settings }: Caller): Promise<void> {
    return this.options.roles.anticipate(this.options.role, settings);
  }

  async tryAgain({ settings }: Caller): Promise<void> {
    const { role, roles, pool } = this.options;
    const { target, problem } = roles.assignmentOf(role, settings);
    const hasFailed = target ? (problem ?? pool.find(target)?.failureOf(target)) : problem?.code !== "no-model";
    pool.forgetCrashes();
    if (hasFailed) await roles.load(role, settings).catch(() => undefined);
  }

  /** In every model, since the role may have had another when the state was cached. */
  forget(owners: string[]): Promise<void> {
    return this.options.pool.tidy(({ cache }) => {
      for (const owner of owners) cache.abandon(owner);
    });
  }
}
