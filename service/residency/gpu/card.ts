import type { Clock } from "../../base/clock";
import { type Problem, problemOf } from "../../base/errors";
import type { Holder } from "../../protocol/messages";
import type { CardWatch, Footprint } from "./card-watch";

/** A failed try costs the user a pause, so tries grow rarer. */
const RETRY_MS = { first: 30_000, longest: 600_000 };

/** Whether the GPU may be used: who has borrowed it, and whether it last failed. */
export class Card {
  private readonly leases = new Map<Holder, (() => Promise<void>) | undefined>();
  private readonly places = new Map<object, Footprint | "moving">();
  private failure?: { problem: Problem; waitMs: number; retryAtMs: number };

  constructor(
    private readonly clock: Clock,
    private readonly watch: Pick<
      CardWatch,
      "programs" | "follow" | "lookOnce" | "recheck" | "overrule" | "listedPidOf"
    >,
    private readonly onChange: () => void,
  ) {}

  get holders(): Holder[] {
    return [...this.leases.keys(), ...this.watch.programs];
  }

  get isLent(): boolean {
    return this.holders.length > 0;
  }

  get isUsable(): boolean {
    return !this.isLent && this.clock.nowMs() >= (this.failure?.retryAtMs ?? -Infinity);
  }

  /** Why the card failed. It stays the same through later tries, so that it is said once. */
  get problem(): Problem | undefined {
    return this.failure?.problem;
  }

  listedPidOf(enginePid: number): number {
    return this.watch.listedPidOf(enginePid);
  }

  /** Nothing wakes onto the card until the result is disposed. `recheck` is for a lease whose end nobody announces. */
  lend(holder: Holder, recheck?: () => Promise<void>): Disposable {
    const lease = { ...holder };
    this.leases.set(lease, recheck);
    this.onChange();
    return { [Symbol.dispose]: () => this.leases.delete(lease) && this.onChange() };
  }

  /** Ends the leases whose jobs are over, so that a request that comes right after a job finds the card free. */
  async recheckLeases(): Promise<void> {
    await Promise.all([...this.leases.values()].flatMap((recheck) => recheck?.() ?? []));
  }

  /** The same for the programs that were seen on the card too, which may take a query of the driver. */
  async recheckHolders(): Promise<void> {
    await this.recheckLeases();
    if (!this.isAnyMoving) await this.watch.recheck();
  }

  /** The user wants the card back. A command's lease is a guarantee, and stands unless the user insists. */
  reclaim({ fromCommands }: { fromCommands: boolean }): void {
    for (const lease of this.leases.keys()) if (fromCommands || lease.kind !== "command") this.leases.delete(lease);
    this.watch.overrule();
    if (this.failure) this.failure.retryAtMs = -Infinity;
    this.onChange();
  }

  /** With a lease held the answer would change nothing, and looking can power a laptop's card up. */
  async lookOnce(): Promise<void> {
    if (this.leases.size === 0 && !this.isAnyMoving) await this.watch.lookOnce();
  }

  /** Says what one model has on the card. While any moves, our own share is unknown, and the card is not watched. */
  follow(model: object, place: Footprint | "moving" | undefined): void {
    if (place) this.places.set(model, place);
    else this.places.delete(model);
    this.watch.follow(this.isAnyMoving ? [] : [...this.places.values()].filter((each) => each !== "moving"));
  }

  noteSuccess(): void {
    this.failure = undefined;
  }

  noteFailure(error: unknown): void {
    const waitMs = Math.min(RETRY_MS.longest, this.failure ? 2 * this.failure.waitMs : RETRY_MS.first);
    const problem = this.failure?.problem ?? {
      code: problemOf(error).code,
      problem: `The GPU could not take the model, so it runs on the CPU for now. ${problemOf(error).problem}`,
      remedy: "The GPU is tried again later, or at the next key after you resume.",
    };
    this.failure = { problem, waitMs, retryAtMs: this.clock.nowMs() + waitMs };
  }

  private get isAnyMoving(): boolean {
    return [...this.places.values()].includes("moving");
  }
}
