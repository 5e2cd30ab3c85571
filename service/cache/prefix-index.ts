import type { Token } from "../engine/engine";
import type { Sequence } from "./sequence";

export interface Entry {
  owner: string;
  sequence: Sequence;
  /** `claimed`: a request needs its state, and may be waiting for the device. `running`: it is in the batch. */
  use: "idle" | "claimed" | "running";
  /** Its owner has gone, so it is not worth a copy on the host. */
  isAbandoned?: boolean;
}

/** Every sequence, on the device and on the host, by owner and in order of use. */
export class PrefixIndex {
  private readonly byOwner = new Map<string, Entry>();

  get size(): number {
    return this.byOwner.size;
  }

  get(owner: string): Entry | undefined {
    return this.byOwner.get(owner);
  }

  /** Adds `entry`, or marks it as just used. */
  touch(entry: Entry): void {
    this.byOwner.delete(entry.owner);
    this.byOwner.set(entry.owner, entry);
  }

  remove(entry: Entry): void {
    this.byOwner.delete(entry.owner);
  }

  leastRecentFirst(): Entry[] {
    return [...this.byOwner.values()];
  }

  /** The idle sequence that can resume `tokens` furthest in. A scan will do: most prompts part within a few tokens. */
  bestFor(tokens: readonly Token[]): { entry: Entry; position: number } | undefined {
    let best: { entry: Entry; position: number } | undefined;
    for (const entry of this.byOwner.values()) {
      const position = entry.use === "idle" ? entry.sequence.resumePosition(tokens) : 0;
      if (position > (best?.position ?? 0)) best = { entry, position };
    }
    return best;
  }
}
