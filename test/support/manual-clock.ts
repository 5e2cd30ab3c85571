import { setImmediate as settle } from "node:timers/promises";

export class ManualClock {
  now = 0;
  suspended = 0;
  timers = new Set();

  nowMs() {
    return this.now;
  }

  suspendedMs() {
    return this.suspended;
  }

  after(delayMs, callback) {
    const timer = { due: this.now + Math.max(0, delayMs), callback };
    this.timers.add(timer);
    return { [Symbol.dispose]: () => this.timers.delete(timer) };
  }

  async advance(ms) {
    const end = this.now + ms;
    for (;;) {
      await settle();
      const [next] = [...this.timers].filter((timer) => timer.due <= end).sort((a, b) => a.due - b.due);
      if (!next) break;
      this.timers.delete(next);
      this.now = next.due;
      next.callback();
    }
    this.now = end;
  }
}
