import { Text } from "@codemirror/state";
import type { Position, Range, TextDocumentContentChangeEvent } from "vscode-languageserver-protocol";
import { countPrivateKeys, KEY_HEADER_LENGTH_MAX } from "../privacy/secret-files";
import { DOCUMENT_LINES_MAX, isPastDocumentLimits } from "../protocol/limits";
import type { Span } from "../syntax/parsers";

const LINE_BREAK = /\r\n|\r|\n/;

/** A notebook's other code cells, which the model reads as one file with the cursor's. */
export interface Cells {
  above: Document[];
  below: Document[];
}

/** One version of an open text. It is a rope, so the next version costs only its edit, and this one stays as it is. */
export class Document {
  private constructor(
    /** For a notebook's cell, the notebook's. */
    readonly uri: string,
    readonly language: string,
    /** Line breaks count as one character, whatever the file has. */
    readonly text: Text,
    readonly lineEnding: string,
    private readonly privateKeys: number,
    /** False if it was too large to be read. Its text is then empty until the client sends it whole again. */
    readonly isRead: boolean = true,
  ) {}

  static create(uri: string, language: string, text: string): Document {
    return new Document(uri, language, Text.empty, "\n", 0).edited({ text });
  }

  static unread(uri: string, language: string): Document {
    return new Document(uri, language, Text.empty, "\n", 0, false);
  }

  get isTooLarge(): boolean {
    return !this.isRead || isPastDocumentLimits(this.text);
  }

  get holdsPrivateKey(): boolean {
    return this.privateKeys > 0;
  }

  edited(change: TextDocumentContentChangeEvent): Document {
    if (!this.isRead && "range" in change) return this;
    const { from, to } = this.spanOf("range" in change ? change.range : undefined);
    const lines = linesWithinLimits(change.text);
    if (!lines) return Document.unread(this.uri, this.language);
    const inserted = Text.of(lines);
    const text = this.text.replace(from, to, inserted);
    const keysGained = keysNear(text, from, from + inserted.length) - keysNear(this.text, from, to);
    const lineEnding = LINE_BREAK.exec(change.text)?.[0] ?? this.lineEnding;
    return new Document(this.uri, this.language, text, lineEnding, this.privateKeys + keysGained);
  }

  /** As LSP has it, a position past the end of a line or of the text means that end. */
  offsetAt({ line, character }: Position): number {
    if (line >= this.text.lines) return this.text.length;
    const { from, to } = this.text.line(line + 1);
    return Math.min(from + character, to);
  }

  positionAt(offset: number): Position {
    const { number, from } = this.text.lineAt(offset);
    return { line: number - 1, character: offset - from };
  }

  /** Without a range, the whole text. */
  spanOf(range: Range | undefined): Span {
    const ends = range ? [range.start, range.end].map((end) => this.offsetAt(end)) : [];
    const [from = 0, to = this.text.length] = ends.sort((a, b) => a - b);
    return { from, to };
  }

  rangeOf({ from, to }: Span): Range {
    return { start: this.positionAt(from), end: this.positionAt(to) };
  }

  /** `needle` has no line break. */
  contains(needle: string): boolean {
    for (const piece of this.text.iter()) if (piece.includes(needle)) return true;
    return false;
  }
}

/** Undefined for a text past the limits, which costs no more than one at them. */
export function linesWithinLimits(text: string): string[] | undefined {
  const lines = text.split(LINE_BREAK, DOCUMENT_LINES_MAX + 1);
  const length = lines.reduce((sum, line) => sum + line.length, lines.length - 1);
  return isPastDocumentLimits({ length, lines: lines.length }) ? undefined : lines;
}

function keysNear(text: Text, from: number, to: number): number {
  return countPrivateKeys(text.sliceString(Math.max(0, from - KEY_HEADER_LENGTH_MAX), to + KEY_HEADER_LENGTH_MAX));
}
