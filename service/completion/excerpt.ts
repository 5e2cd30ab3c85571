import type { Position, TextDocument } from "vscode-languageserver-textdocument";

/** Far more than any window takes, and little enough to copy on every key. */
const ABOVE_CHARACTERS_MAX = 12_000;
const BELOW_CHARACTERS_MAX = 4000;

/** The text around a cursor, with LF line endings. It is a copy, so later edits do not reach it. */
export interface Excerpt {
  position: Position;
  /** Whole lines above the cursor's, without their endings. */
  linesAbove: string[];
  /** The cursor's line, on either side of it. */
  before: string;
  after: string;
  /** From the end of the cursor's line on. */
  below: string;
  lineEnding: string;
}

export function excerptAt(document: TextDocument, requested: Position): Excerpt {
  const text = document.getText();
  const offset = outsideSurrogatePair(text, document.offsetAt(requested));
  const position = document.positionAt(offset);
  const lineStart = offset - position.character;
  const lineEnd = document.offsetAt({ line: position.line, character: Number.MAX_SAFE_INTEGER });

  const aboveStart = Math.max(0, lineStart - ABOVE_CHARACTERS_MAX);
  const above = text.slice(aboveStart, lineStart);
  const below = text.slice(lineEnd, outsideSurrogatePair(text, lineEnd + BELOW_CHARACTERS_MAX));
  return {
    position,
    linesAbove: normalise(above)
      .split("\n")
      .slice(aboveStart > 0 ? 1 : 0, -1),
    before: normalise(text.slice(lineStart, offset)),
    after: normalise(text.slice(offset, lineEnd)),
    below: normalise(below),
    lineEnding: /\r\n|\r|\n/.exec(above.slice(-2) + below.slice(0, 2))?.[0] ?? "\n",
  };
}

/** The excerpt's whole lines from document line `from` up to `to`, each with its line feed. */
export function linesOf(excerpt: Excerpt, from: number, to: number = excerpt.position.line): string {
  const first = firstLineOf(excerpt);
  const lines = excerpt.linesAbove.slice(Math.max(0, from - first), to - first);
  return lines.map((line) => `${line}\n`).join("");
}

export function firstLineOf(excerpt: Excerpt): number {
  return excerpt.position.line - excerpt.linesAbove.length;
}

function normalise(text: string): string {
  return text
    .replace(/^\uFEFF/, "")
    .replace(/\r\n?/g, "\n")
    .toWellFormed();
}

function outsideSurrogatePair(text: string, offset: number): number {
  return (text.codePointAt(offset - 1) ?? 0) > 0xffff ? offset - 1 : offset;
}
