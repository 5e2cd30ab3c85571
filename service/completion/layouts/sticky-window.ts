import type { Token } from "../../engine/engine";
import { type Excerpt, firstLineOf, linesOf } from "../excerpt";
import type { Tokenizer } from "../../engine/tokenizer";

/** How far the window may shrink or grow before its start moves. */
const SLACK = 1 / 3;
/** People go back and forth between a few places in a file: a function, its caller and the imports. */
const KNOWN_STARTS_MAX = 3;
const OPENING_CHARACTERS = 200;

export interface Window {
  startLine: number;
  text: string;
  tokens: Token[];
  /** Which of the remembered sites it is at. */
  windowId: number;
}

interface KnownStart {
  number: number;
  startLine: number;
  /** Finds the start again after edits elsewhere have shifted its line. */
  opening: string;
}

/**
 * The text above the cursor. Moving its start costs the whole prompt, so the start moves rarely and far, and goes back
 * to where it has been if it can.
 */
export class StickyWindow {
  /** The latest first. */
  private knownStarts: KnownStart[] = [];

  constructor(
    private readonly tokenizer: Tokenizer,
    private readonly targetTokens: number,
  ) {}

  /** The window's lines followed by `tail`. */
  async read(excerpt: Excerpt, tail: string): Promise<Window> {
    const window = (await this.fromKnownStart(excerpt, tail)) ?? (await this.fromNewStart(excerpt, tail));
    const { windowId: number, startLine } = window;
    const opening = linesOf(excerpt, startLine).slice(0, OPENING_CHARACTERS);
    this.knownStarts = [{ number, startLine, opening }, ...this.knownStarts.filter((site) => site.number !== number)];
    return window;
  }

  private async fromKnownStart(excerpt: Excerpt, tail: string): Promise<Window | undefined> {
    const firstLine = firstLineOf(excerpt);
    for (const [age, site] of this.knownStarts.entries()) {
      const startLine = age === 0 ? site.startLine : lineOf(site.opening, excerpt);
      if (startLine === undefined || startLine < firstLine || startLine > excerpt.line) continue;
      const window = await this.from(startLine, site.number, excerpt, tail);
      const longEnough = window.tokens.length >= this.targetTokens * (1 - SLACK) || startLine === firstLine;
      if (longEnough && window.tokens.length <= this.targetTokens * (1 + SLACK)) return window;
    }
    return undefined;
  }

  private async fromNewStart(excerpt: Excerpt, tail: string): Promise<Window> {
    const site = this.knownStarts[KNOWN_STARTS_MAX - 1]?.number ?? this.knownStarts.length;
    const all = await this.from(firstLineOf(excerpt), site, excerpt, tail);
    if (all.tokens.length <= this.targetTokens) return all;
    const fitting = this.tokenizer.vocabulary.spell(all.tokens.slice(-this.targetTokens));
    const wholeLines = Math.max(0, fitting.split("\n").length - 2);
    return this.from(excerpt.line - wholeLines, site, excerpt, tail);
  }

  private async from(startLine: number, site: number, excerpt: Excerpt, tail: string): Promise<Window> {
    const text = linesOf(excerpt, startLine) + tail;
    return { startLine, windowId: site, text, tokens: await this.tokenizer.encode(text) };
  }
}

/** The first line above the cursor where `opening` begins. */
function lineOf(opening: string, excerpt: Excerpt): number | undefined {
  const above = `\n${linesOf(excerpt, 0)}`;
  const index = above.indexOf(`\n${opening}`);
  return index < 0 ? undefined : firstLineOf(excerpt) + above.slice(0, index).split("\n").length - 1;
}
