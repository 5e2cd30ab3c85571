import type { Clock } from "../base/clock";
import { isFromProgram, isKey, PRIORITIES, type Priority } from "./job";

/** A key that takes longer has a whole prompt to compute, or an engine that is stuck. */
const HELD_MS_MAX = 2000;

/**
 * Has other programs' requests stand still while a key is answered. All models share it, since they share the card or
 * the cores: a step on one slows a key on another.
 */
export class RightOfWay {
  private readonly keys = new Set<{ rank: number }>();
  private readonly listeners = new Set<() => void>();

  constructor(private readonly clock: Pick<Clock, "after">) {}

  /** Call it for each job, and dispose of the result when that ends. Undefined unless the job is a key's. */
  claim(priority: Priority): Disposable | undefined {
    if (!isKey(priority)) return undefined;
    const key = { rank: PRIORITIES.indexOf(priority) };
    const release = (): void => {
      timer[Symbol.dispose]();
      if (this.keys.delete(key)) this.announce();
    };
    const timer = this.clock.after(HELD_MS_MAX, release);
    this.keys.add(key);
    this.announce();
    return { [Symbol.dispose]: release };
  }

  mustWait(priority: Priority): boolean {
    return isFromProgram(priority) && [...this.keys].some(({ rank }) => rank < PRIORITIES.indexOf(priority));
  }

  onChange(listener: () => void): Disposable {
    this.listeners.add(listener);
    return { [Symbol.dispose]: () => void this.listeners.delete(listener) };
  }

  private announce(): void {
    for (const listener of this.listeners) listener();
  }
}
