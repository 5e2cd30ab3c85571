import type { Token } from "../../engine/engine";
import type { Tokenizer } from "../../engine/tokenizer";
import { type Excerpt, firstLineOf, linesOf } from "../excerpt";
import type { WindowId } from "./prompt";

/** By what share of its target the window may shrink or grow before its start moves. */
const SLACK = 1 / 3;
/** People go back and forth between a few places in a file: a function, its caller and the imports. */
const KNOWN_STARTS_MAX = 3;
const OPENING_CHARACTERS = 200;

export interface Window {
  startLine: number;
  text: string;
  tokens: Token[];
  /** Which of the remembered starts it has. */
  windowId: WindowId;
}

/** A line where the window has started before, and whose prompt may therefore still be cached. */
interface KnownStart {
  windowId: WindowId;
  startLine: number;
  /** The text from that line on, which finds it again after edits elsewhere have shifted it. */
  opening: string;
}

/**
 * The text above the cursor that goes into the prompt. Moving its start means computing the whole prompt again, so the
 * start moves rarely and far, and goes back to an earlier place if it can.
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
    const { windowId, startLine } = window;
    const opening = linesOf(excerpt, startLine).slice(0, OPENING_CHARACTERS);
    this.knownStarts = [
      { windowId, startLine, opening },
      ...this.knownStarts.filter((known) => known.windowId.slot !== windowId.slot),
    ];
    return window;
  }

  /** The same from each of the other remembered starts above the cursor, however long or short that makes it. */
  readFromOtherStarts(excerpt: Excerpt, tail: string): Promise<Window[]> {
    const windows = this.knownStarts.slice(1).flatMap(({ opening, windowId }) => {
      const startLine = lineOf(opening, excerpt);
      return startLine === undefined ? [] : this.from(startLine, windowId, excerpt, tail);
    });
    return Promise.all(windows);
  }

  private async fromKnownStart(excerpt: Excerpt, tail: string): Promise<Window | undefined> {
    const firstLine = firstLineOf(excerpt);
    for (const [age, known] of this.knownStarts.entries()) {
      const startLine = age === 0 ? known.startLine : lineOf(known.opening, excerpt);
      if (startLine === undefined || startLine < firstLine || startLine > excerpt.line) continue;
      const window = await this.from(startLine, known.windowId, excerpt, tail);
      const longEnough = window.tokens.length >= this.targetTokens * (1 - SLACK) || startLine === firstLine;
      if (longEnough && window.tokens.length <= this.targetTokens * (1 + SLACK)) return window;
    }
    return undefined;
  }

  private async fromNewStart(excerpt: Excerpt, tail: string): Promise<Window> {
    const windowId = { slot: this.knownStarts[KNOWN_STARTS_MAX - 1]?.windowId.slot ?? this.knownStarts.length };
    const all = await this.from(firstLineOf(excerpt), windowId, excerpt, tail);
    if (all.tokens.length <= this.targetTokens) return all;
    const fitting = this.tokenizer.vocabulary.spell(all.tokens.slice(-this.targetTokens));
    const wholeLines = Math.max(0, fitting.split("\n").length - 2);
    return this.from(excerpt.line - wholeLines, windowId, excerpt, tail);
  }

  private async from(startLine: number, windowId: WindowId, excerpt: Excerpt, tail: string): Promise<Window> {
    const text = linesOf(excerpt, startLine) + tail;
    return { startLine, windowId, text, tokens: await this.tokenizer.encode(text) };
  }
}

/** The first line above the cursor where `opening` begins. */
function lineOf(opening: string, excerpt: Excerpt): number | undefined {
  const above = `\n${linesOf(excerpt, 0)}`;
  const index = above.indexOf(`\n${opening}`);
  return index < 0 ? undefined : firstLineOf(excerpt) + above.slice(0, index).split("\n").length - 1;
}
