import { Text } from "@codemirror/state";
import type { Position } from "vscode-languageserver-protocol";
import type { Cells, Document } from "../workspace/document";

/** A longer line is minified code or data. */
export const LINE_CHARACTERS_MAX = 2000;
/** Far more than any window takes, and little enough to copy on every key. */
const ABOVE_CHARACTERS_MAX = 12_000;
const BELOW_CHARACTERS_MAX = 4000;
const CELL_GAP = Text.of(["", "", ""]);

/** The text around a cursor, with LF line endings. */
export interface Excerpt {
  position: Position;
  /** The cursor's line, counted from the first cell. */
  line: number;
  /** Whole lines above the cursor's, without their endings. */
  linesAbove: string[];
  /** The cursor's line, on either side of it. */
  before: string;
  after: string;
  /** From the end of the cursor's line on. */
  below: string;
  lineEnding: string;
}

export function excerptAt(document: Document, requested: Position, cells?: Cells): Excerpt {
  const requestedOffset = document.offsetAt(requested);
  const line = document.text.lineAt(requestedOffset);
  const character = outsideSurrogatePair(line.text, requestedOffset - line.from);

  const earlier = (cells?.above ?? []).reduce((all, { text }) => all.append(text).append(CELL_GAP), Text.empty);
  const later = (cells?.below ?? []).reduce((all, { text }) => all.append(CELL_GAP).append(text), Text.empty);
  const whole = cells ? earlier.append(document.text).append(later) : document.text;
  const [lineStart, lineEnd] = [earlier.length + line.from, earlier.length + line.to];
  const [start, end] = [Math.max(0, lineStart - ABOVE_CHARACTERS_MAX), lineEnd + BELOW_CHARACTERS_MAX];
  return {
    position: { line: line.number - 1, character },
    line: earlier.lines - 1 + line.number - 1,
    linesAbove: readableLines(whole.sliceString(start, lineStart)).slice(start > 0 ? 1 : 0, -1),
    before: normalise(line.text.slice(0, character)),
    after: normalise(line.text.slice(character)),
    below: readableLines(whole.sliceString(lineEnd, end))
      .slice(0, end < whole.length ? -1 : undefined)
      .join("\n"),
    lineEnding: document.lineEnding,
  };
}

/** On such a line the model is asked from column 0, so that it is free to step out of the block. */
export function isOnlyIndentation({ before, after }: Pick<Excerpt, "before" | "after">): boolean {
  return before !== "" && (before + after).trim() === "";
}

/** Whether `text` holds nothing but what an editor or a habit puts after the cursor in many languages. */
export function onlyClosers(text: string): boolean {
  return /^[\s)\]}"'`;,]*$/.test(text);
}

/** The excerpt's whole lines from line `from` up to `to`, each with its line feed. */
export function linesOf(excerpt: Excerpt, from: number, to: number = excerpt.line): string {
  const first = firstLineOf(excerpt);
  const lines = excerpt.linesAbove.slice(Math.max(0, from - first), to - first);
  return lines.map((line) => `${line}\n`).join("");
}

export function firstLineOf(excerpt: Excerpt): number {
  return excerpt.line - excerpt.linesAbove.length;
}

/** Huge lines are left blank. */
export function readableLines(text: string): string[] {
  return normalise(text)
    .split("\n")
    .map((line) => (line.length > LINE_CHARACTERS_MAX ? "" : line));
}

function normalise(text: string): string {
  return text.replace(/^\uFEFF/, "").toWellFormed();
}

function outsideSurrogatePair(text: string, offset: number): number {
  return (text.codePointAt(offset - 1) ?? 0) > 0xffff ? offset - 1 : offset;
}
