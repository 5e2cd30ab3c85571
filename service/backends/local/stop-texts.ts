import { overlapOf } from "../chat/thinking";

/** Ends a stream before the first of some texts. What may be the start of one is held back until that is known. */
export class StopTexts {
  hasStopped = false;
  private readonly stops: string[];
  private held = "";

  constructor(stops: readonly string[]) {
    this.stops = stops.filter((stop) => stop !== "");
  }

  /** Returns the text that is now certain. */
  push(more: string): string {
    const text = this.held + more;
    const found = this.stops.map((stop) => text.indexOf(stop)).filter((at) => at >= 0);
    this.hasStopped = found.length > 0;
    const end = this.hasStopped
      ? Math.min(...found)
      : text.length - Math.max(0, ...this.stops.map((stop) => overlapOf(text, stop)));
    this.held = this.hasStopped ? "" : text.slice(end);
    return text.slice(0, end);
  }

  /** What was held back, now that no more is coming. */
  flush(): string {
    const { held } = this;
    this.held = "";
    return held;
  }
}
