import type { Token } from "../engine/engine";
import type { Sequence } from "./sequence";

export interface CacheEntry {
  /** Names whatever continues this sequence from one request to the next, such as a document or a chat. */
  owner: string;
  sequence: Sequence;
  /** `claimed`: a request needs its state, and may be waiting for the device. `running`: it is in the batch. */
  use: "idle" | "claimed" | "running";
  /** Its owner has gone, so it is not worth a copy on the host. */
  isAbandoned?: boolean;
}

/** Every sequence, on the device and on the host, by owner and in order of use. */
export class PrefixIndex {
  private readonly byOwner = new Map<string, CacheEntry>();

  get size(): number {
    return this.byOwner.size;
  }

  get(owner: string): CacheEntry | undefined {
    return this.byOwner.get(owner);
  }

  /** Adds `entry`, or marks it as just used. */
  touch(entry: CacheEntry): void {
    this.byOwner.delete(entry.owner);
    this.byOwner.set(entry.owner, entry);
  }

  remove(entry: CacheEntry): void {
    this.byOwner.delete(entry.owner);
  }

  leastRecentFirst(): CacheEntry[] {
    return [...this.byOwner.values()];
  }

  /**
   * The idle sequence that can resume `tokens` furthest in. A scan will do: most prompts differ within a few tokens.
   */
  bestFor(tokens: readonly Token[]): { entry: CacheEntry; position: number } | undefined {
    let best: { entry: CacheEntry; position: number } | undefined;
    for (const entry of this.byOwner.values()) {
      const position = entry.use === "idle" ? entry.sequence.resumePosition(tokens) : 0;
      if (position > (best?.position ?? 0)) best = { entry, position };
    }
    return best;
  }
}
