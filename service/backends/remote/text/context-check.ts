// A server that does not tell its context may cut a prompt without a word. Only a test prompt of known length can show that.
import { ASSUMED_CONTEXT_TOKENS } from "../../../protocol/team";

/** The shortest context that the setting allows. */
const TRUSTED_TOKENS = 512;
/** So that a context of exactly the size tried still has room for an answer. */
const SPARE_TOKENS = 16;
/** One token in every vocabulary. */
const WORD = " a";

export interface ContextCheckOptions {
  /** What prompts are fitted to. */
  contextTokens: number;
  /** What the server adds to any prompt. */
  templateTokens: number;
  /** The server's count for a prompt. Undefined if it refuses that, or gives none. */
  countOf: (prompt: string, signal: AbortSignal) => Promise<number | undefined>;
}

/**
 * Tries sizes that double, each only when a prompt needs it, so a slow server gets little more than it would anyway.
 * A context beyond the default is the user's own word, and is not tried.
 */
export class ContextCheck {
  private provenTokens = TRUSTED_TOKENS;
  /** For each size that was cut, the tokens that the server read. */
  private readonly cuts = new Map<number, number>();

  constructor(private readonly options: ContextCheckOptions) {}

  get contextTokens(): number {
    return this.options.contextTokens;
  }

  /** Before a prompt is sent: the tokens that the server cuts one of about this length to, if it does. */
  cutOf(estimate: number, signal: AbortSignal): Promise<number | undefined> {
    return this.tryWith(Math.min(sizeFor(estimate), this.contextTokens, ASSUMED_CONTEXT_TOKENS), signal);
  }

  /** Afterwards, since an estimate can be short: whether a longer prompt is cut to just what the server has read of this one. */
  async wasCut(read: number, signal: AbortSignal): Promise<boolean> {
    if (read > ASSUMED_CONTEXT_TOKENS) return false;
    return (await this.tryWith(sizeFor(read + 2 * SPARE_TOKENS), signal)) === read;
  }

  private async tryWith(size: number, signal: AbortSignal): Promise<number | undefined> {
    if (size <= this.provenTokens) return undefined;
    if (this.cuts.has(size)) return this.cuts.get(size);
    const words = Math.max(1, size - this.options.templateTokens - SPARE_TOKENS);
    const read = await this.options.countOf(WORD.repeat(words), signal);
    if (!read) return undefined;
    if (read < words) this.cuts.set(size, read);
    else this.provenTokens = Math.max(this.provenTokens, size);
    return this.cuts.get(size);
  }
}

function sizeFor(tokens: number): number {
  return 2 ** Math.ceil(Math.log2(tokens));
}
