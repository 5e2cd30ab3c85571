import type { Clock } from "../base/clock";

/** Long enough for a window to reload, or for the next command of a script. */
const GRACE_MS = 30_000;
/** So that files which are closed together are dealt with together. */
const SWEEP_GAP_MS = 10_000;

/** Closed files or ended chats. The latest few keep their cached state, and the rest lose it after a while. */
export class Retention {
  /** With when each was added, the oldest first. */
  private readonly owners = new Map<string, number>();
  private timer?: Disposable;
  private sweptUpToMs = -Infinity;

  constructor(
    private readonly clock: Clock,
    private readonly kept: number,
    /** It is called a while after every addition, even if nobody is to be forgotten. */
    private readonly forget: (owners: string[]) => void,
  ) {}

  add(owner: string): void {
    this.owners.delete(owner);
    this.owners.set(owner, this.clock.nowMs());
    this.arm();
  }

  /** It is in use again. */
  remove(owner: string): void {
    this.owners.delete(owner);
  }

  private arm(): void {
    const nextMs = [...this.owners.values()].find((addedMs) => addedMs > this.sweptUpToMs);
    if (this.timer || nextMs === undefined) return;
    const delayMs = Math.max(SWEEP_GAP_MS, nextMs + GRACE_MS - this.clock.nowMs());
    this.timer = this.clock.after(delayMs, () => this.sweep());
  }

  private sweep(): void {
    this.timer = undefined;
    this.sweptUpToMs = this.clock.nowMs() - GRACE_MS;
    const surplus = [...this.owners].slice(0, -this.kept);
    const due = surplus.filter(([, addedMs]) => addedMs <= this.sweptUpToMs).map(([owner]) => owner);
    for (const owner of due) this.owners.delete(owner);
    this.forget(due);
    this.arm();
  }
}
