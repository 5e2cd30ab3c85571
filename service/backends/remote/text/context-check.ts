// A server that does not tell its context may cut a prompt without a word. Only a prompt of known length can show that.
import { ASSUMED_CONTEXT_TOKENS } from "../../../protocol/team";

/** The shortest context that the setting allows. */
const TRUSTED_TOKENS = 512;
/** So that a context of exactly the size tried still has room for an answer. */
const SPARE_TOKENS = 16;
/** One token in every vocabulary. */
const WORD = " a";

export interface Cut {
  sent: number;
  read: number;
}

export interface ContextCheckOptions {
  /** What prompts are fitted to. */
  contextTokens: number;
  /** What the server adds to any prompt. */
  templateTokens: number;
  /** The server's count for a prompt. Undefined if it refuses that, or gives none. */
  countOf: (prompt: string) => Promise<number | undefined>;
}

/**
 * Tries sizes that double, each once and only when a prompt needs it, so a slow server gets little more than it would anyway.
 * A context beyond the default is the user's own word, and is not tried.
 */
export class ContextCheck {
  private readonly bySize = new Map<number, Promise<Cut | undefined>>();

  constructor(private readonly options: ContextCheckOptions) {}

  /** Undefined unless the server is seen to cut a prompt of about this length. */
  async cutAt(tokens: number): Promise<Cut | undefined> {
    const size = Math.min(2 ** Math.ceil(Math.log2(tokens)), this.options.contextTokens, ASSUMED_CONTEXT_TOKENS);
    if (size <= TRUSTED_TOKENS) return undefined;
    const cut = this.bySize.get(size) ?? this.tryWith(size);
    this.bySize.set(size, cut);
    return cut;
  }

  private async tryWith(size: number): Promise<Cut | undefined> {
    const sent = Math.max(1, size - this.options.templateTokens - SPARE_TOKENS);
    const read = await this.options.countOf(WORD.repeat(sent));
    return read && read < sent ? { sent, read } : undefined;
  }
}
