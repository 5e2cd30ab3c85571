import type { Token } from "../../engine/engine";
import { type Excerpt, firstLineOf, linesOf } from "../excerpt";
import type { Tokenizer } from "../tokenizer";

/** How far the window may shrink or grow before its start moves. */
const SLACK = 1 / 3;

/** The text above the cursor. Moving its start costs the whole prompt, so the start moves rarely and far. */
export class StickyWindow {
  private start?: number;

  constructor(
    private readonly tokenizer: Tokenizer,
    private readonly targetTokens: number,
  ) {}

  /** The window's lines followed by `tail`, and the line where it starts. */
  async read(excerpt: Excerpt, tail: string): Promise<{ startLine: number; text: string; tokens: Token[] }> {
    const firstLine = firstLineOf(excerpt);
    const from = async (startLine: number): ReturnType<StickyWindow["read"]> => {
      const text = linesOf(excerpt, startLine) + tail;
      return { startLine, text, tokens: await this.tokenizer.encode(text) };
    };

    if (this.start !== undefined && this.start >= firstLine && this.start <= excerpt.line) {
      const kept = await from(this.start);
      const longEnough = kept.tokens.length >= this.targetTokens * (1 - SLACK) || kept.startLine === firstLine;
      if (longEnough && kept.tokens.length <= this.targetTokens * (1 + SLACK)) return kept;
    }

    const all = await from(firstLine);
    const fitting = this.tokenizer.vocabulary.spell(all.tokens.slice(-this.targetTokens));
    const wholeLines = Math.max(0, fitting.split("\n").length - 2);
    const moved = all.tokens.length <= this.targetTokens ? all : await from(excerpt.line - wholeLines);
    this.start = moved.startLine;
    return moved;
  }
}
