import { setTimeout as delay } from "node:timers/promises";
import { LRUCache } from "lru-cache";

/** No answer is older than this, so an edit to an ignore file counts within it. */
const TRUSTED_MS = 1000;
/** An answer that is used after this long is looked up again, ready for the next key. */
const RENEWED_AFTER_MS = 200;
/** By then the key that used it has gone to the model. */
const RENEWAL_DELAY_MS = 5;

/**
 * Caches what every key needs from the disk, and refreshes it in the background while it is in use, so no key waits.
 */
export class RefreshingCache<T> {
  private readonly answers = new LRUCache<string, { atMs: number; answer: T; isRenewing?: boolean }>({ max: 1024 });

  get(key: string, lookUp: () => T): T {
    const known = this.answers.get(key);
    const ageMs = performance.now() - (known?.atMs ?? -Infinity);
    if (!known || ageMs > TRUSTED_MS) return this.renew(key, lookUp);
    if (ageMs > RENEWED_AFTER_MS && !known.isRenewing) {
      known.isRenewing = true;
      // A failure is for whoever next asks.
      delay(RENEWAL_DELAY_MS, undefined, { ref: false })
        .then(() => this.renew(key, lookUp))
        .catch(() => undefined);
    }
    return known.answer;
  }

  private renew(key: string, lookUp: () => T): T {
    const fresh = { atMs: performance.now(), answer: lookUp() };
    this.answers.set(key, fresh);
    return fresh.answer;
  }
}
