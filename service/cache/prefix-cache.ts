import type { Engine, Feed, Token } from "../engine/engine";
import type { Counters } from "../protocol/messages";
import { sharedPrefixLength } from "./tokens";

export const SEQUENCE = 0;
const STATE_BUFFER = 0;

/** Knows which tokens the engine's KV cache holds, and carries them through eviction. */
export class PrefixCache {
  private tokens: readonly Token[] = [];

  constructor(
    private readonly engine: Engine,
    private readonly rewinds: boolean,
    private readonly counters: Counters,
  ) {}

  get length(): number {
    return this.tokens.length;
  }

  /** Where computing `prompt` can resume. Its last token is always left, because KV holds no logits. */
  resumePosition(prompt: readonly Token[]): number {
    const shared = Math.min(sharedPrefixLength(this.tokens, prompt), prompt.length - 1);
    return this.rewinds || shared === this.tokens.length ? shared : 0;
  }

  async compute(feed: Feed): Promise<Token[]> {
    const kept = this.tokens.slice(0, feed.position);
    this.tokens = []; // after a failed step, nothing is known of the engine's state
    const [picks = []] = await this.engine.step([feed]);
    this.tokens = kept.concat(feed.tokens);
    return picks;
  }

  async moveToHost(): Promise<void> {
    if (this.tokens.length === 0) return;
    await this.engine.saveState(SEQUENCE, STATE_BUFFER);
    this.counters.stateBuffersAllocated++;
  }

  async moveToDevice(): Promise<void> {
    if (this.tokens.length === 0) return;
    await this.engine.restoreState(SEQUENCE, STATE_BUFFER);
    await this.engine.freeState(STATE_BUFFER);
  }
}
