import { EventEmitter } from "node:events";
import { isDeepStrictEqual } from "node:util";
import type { Clock } from "../../base/clock";
import type { Holder } from "../../protocol/messages";
import type { ModelPool } from "../model-pool";
import { nameOfCommand } from "./command-line";
import { findMatchingCommand } from "./lend-patterns";

export const USER: Holder = { kind: "user", name: "you" };

/** Time enough for the clients of a replaced service to ask this one. */
const INHERITED_LEASE_MS = 10_000;

export interface LeasesOptions {
  pool: Pick<ModelPool, "card" | "settings" | "leaveCard" | "forgetCrashes">;
  clock: Clock;
  /** Kept on disk, since the user's own lease must outlast the service. */
  stored: { isLentUntilResumed: boolean };
}

/** Lends the card to the user and to jobs, and takes it back. */
export class Leases {
  readonly events = new EventEmitter<{ resumed: [{ fromCommands: boolean }] }>();

  private readonly inherited = new Map<Holder, Disposable>();

  constructor(private readonly options: LeasesOptions) {
    if (options.stored.isLentUntilResumed) options.pool.card.lend(USER);
  }

  /**
   * Nothing wakes onto the card until the result is disposed. What is there already stays until `vacateCard`.
   * `recheck` is for a lease whose end nobody announces.
   */
  lend(holder: Holder, recheck?: () => Promise<void>): Disposable {
    const lease = this.options.pool.card.lend(holder, recheck);
    const same = [...this.inherited.keys()].find((other) => isDeepStrictEqual(other, holder));
    if (same) this.endInherited(same);
    return lease;
  }

  /** Resolves once nothing of ours is on the card. */
  vacateCard(): Promise<void> {
    return this.options.pool.leaveCard();
  }

  /** Ends the leases whose jobs have ended unannounced. */
  recheck(): Promise<void> {
    return this.options.pool.card.recheckLeases();
  }

  async lendUntilResumed(): Promise<void> {
    const { pool, stored } = this.options;
    stored.isLentUntilResumed = true;
    if (!pool.card.holders.some((holder) => isDeepStrictEqual(holder, USER))) pool.card.lend(USER);
    await this.vacateCard();
  }

  /** Takes the card back. A running command keeps it, unless `fromCommands` is set. */
  resume({ fromCommands = false } = {}): void {
    const { pool, stored } = this.options;
    this.events.emit("resumed", { fromCommands });
    stored.isLentUntilResumed = false;
    pool.forgetCrashes();
    pool.card.reclaim({ fromCommands });
  }

  /** Keeps the leases of a service that this one replaces, each until its holder has asked again. */
  inherit(holders: Holder[]): void {
    const { pool, clock } = this.options;
    for (const holder of holders.filter(({ kind }) => kind === "command" || kind === "editor")) {
      this.inherited.set(holder, pool.card.lend(holder));
      clock.after(INHERITED_LEASE_MS, () => this.endInherited(holder));
    }
  }

  /** The name for a command's lease, or undefined unless `idle.lendTo` matches it. */
  nameIfMatching(commandLine: string): string | undefined {
    const command = findMatchingCommand(commandLine, this.options.pool.settings["idle.lendTo"]);
    return command && nameOfCommand(command);
  }

  private endInherited(holder: Holder): void {
    this.inherited.get(holder)?.[Symbol.dispose]();
    this.inherited.delete(holder);
  }
}
