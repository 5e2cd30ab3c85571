import { type Clock, pause } from "../../base/clock";
import { hasCode, messageOf, PilotlightError } from "../../base/errors";
import type { ChatAnswer } from "../../protocol/chat";
import { isOptional, type Role } from "../../protocol/roles";
import type { Settings } from "../../protocol/settings";
import type { ModelPool } from "../../residency/model-pool";
import type { Hold, Interruption } from "../../residency/residency";
import type { Roles } from "../../residency/roles";
import type { Backend, Caller, ChatJob, Readiness } from "../backend";
import type { Reply } from "./chat-writer";
import type { LoadedModel, ModelTarget } from "./loaded-model";
import type { ToolSupport } from "./tool-support";

/** How often an answer that waits for a lent card asks for it again. */
const RETRY_MS = 1000;
const NOTHING = { text: "", thinking: "" };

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

  /**
   * An answer never keeps the card from someone who asks for it. It goes on wherever the model is then, and if that is
   * nowhere, it waits with its state on the host until the card is back.
   */
  async chat(job: ChatJob, { settings, chatModel }: Caller): Promise<ChatAnswer> {
    const { clock, currentSettings } = this.options;
    const { signal, onProgress } = job;
    let begun: { reply: Reply; model: LoadedModel } | undefined;
    let isPaused = false;

    /** Resolves to whether the model has moved, and there is more to write. */
    const write = async (): Promise<boolean> => {
      using hold = await this.acquire({ settings: currentSettings(), chatModel }, signal);
      if (!hold) return false;
      const { model, interruption } = hold;
      // A reply holds its own model's tokens and cache.
      if (begun && begun.model !== model) throw modelChanged();
      if (isPaused) onProgress(NOTHING);
      isPaused = false;
      begun ??= { model, reply: await model.chatWriter.begin(job, settings) };
      await begun.reply.advance(AbortSignal.any([signal, interruption]));
      return !begun.reply.isFinished && (interruption.reason as Interruption | undefined) === "moving";
    };
    const waitForCard = async (error: unknown): Promise<boolean> => {
      if (!begun || !hasCode(error, "lent")) throw error;
      isPaused = true;
      onProgress({ ...NOTHING, paused: messageOf(error) });
      await pause(clock, RETRY_MS, signal);
      return true;
    };

    try {
      let hasMore = true;
      while (hasMore) hasMore = await write().catch(waitForCard);
      return (await begun?.reply.conclude()) ?? { ...NOTHING, ending: "stopped" };
    } finally {
      begun?.reply[Symbol.dispose]();
    }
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

function modelChanged(): PilotlightError {
  return new PilotlightError("model-missing", {
    problem: "The answer cannot go on, since its model was changed or unloaded while the GPU was lent.",
    remedy: "Ask again.",
  });
}
