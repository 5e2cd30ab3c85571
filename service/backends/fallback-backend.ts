import { hasCode } from "../base/errors";
import type { ChatAnswer } from "../protocol/chat";
import type { Hold } from "../residency/residency";
import type { Backend, Caller, ChatJob, CompletionModel, Readiness } from "./backend";

/** Uses `primary` where the settings name it, and `standby` otherwise or while `primary` is down. */
export class FallbackBackend implements Backend {
  constructor(
    private readonly primary: Backend,
    private readonly standby: Backend,
  ) {}

  readiness(caller: Caller): Readiness {
    return this.serving(caller).readiness(caller);
  }

  acquire(caller: Caller, signal?: AbortSignal): Promise<Hold<CompletionModel> | undefined> {
    return this.ask(caller, (backend) => backend.acquire(caller, signal));
  }

  acquireIfAwake(caller: Caller): Hold<CompletionModel> | undefined {
    return this.serving(caller).acquireIfAwake(caller);
  }

  /** Only an outage falls back. The user must hear of a refused key or a wrong setting. */
  fallbackFor(error: unknown, caller: Caller): Backend | undefined {
    const fallsBack = hasCode(error, "server-unavailable") && this.standby.readiness(caller) !== "unset";
    return fallsBack ? this.standby : undefined;
  }

  chat(job: ChatJob, caller: Caller): Promise<ChatAnswer> {
    return this.ask(caller, (backend) => backend.chat(job, caller));
  }

  callsTools(caller: Caller): Promise<boolean> {
    return this.ask(caller, (backend) => backend.callsTools(caller));
  }

  countTokens(text: string, caller: Caller): Promise<number> {
    return this.ask(caller, (backend) => backend.countTokens(text, caller));
  }

  anticipate(caller: Caller): Promise<void> {
    return this.serving(caller).anticipate(caller);
  }

  async tryAgain(caller: Caller): Promise<void> {
    await this.primary.tryAgain(caller);
    if (this.serving(caller) === this.standby) await this.standby.tryAgain(caller);
  }

  async forget(owners: string[]): Promise<void> {
    await Promise.all([this.primary.forget(owners), this.standby.forget(owners)]);
  }

  /** The one that would answer the next request. The other is left asleep. */
  private serving(caller: Caller): Backend {
    const readiness = this.primary.readiness(caller);
    return readiness === "unset" || readiness === "down" ? this.standby : this.primary;
  }

  /** A primary that is down is still asked: it fails at once, and with no standby its error is the one to report. */
  private async ask<Result>(caller: Caller, request: (backend: Backend) => Promise<Result>): Promise<Result> {
    if (this.primary.readiness(caller) === "unset") return request(this.standby);
    try {
      return await request(this.primary);
    } catch (error) {
      if (this.fallbackFor(error, caller)) return request(this.standby);
      throw error;
    }
  }
}
