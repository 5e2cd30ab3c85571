// Parsing a long file would take a tenth of a second. A name's meaning, or a line's soundness, depends only on the
// statement that it is in, so that is all that gets parsed.
import type { Text } from "@codemirror/state";
import { literalOf } from "./lexer";
import { nestingAbove } from "./nesting-above";
import type { Notation } from "./notations/pairs";
import type { Span } from "./parsers";
import { depthOf, shallowLines } from "./shallow-lines";

/** A longer statement, such as a class, is cut down to its first and last lines and one of the statements in it. */
export const STATEMENT_CHARACTERS_MAX = 4000;
export const STATEMENT_PARSE_MS = 50;
const HEADER_LINES_MAX = 50;

/** Closers, comments, directives, labels and the later clauses of a statement. */
const STARTS_NONE = /^\s*(?:$|[)\]{}#*>]|<\/|\/[/*>]|(?:else|elif|except|catch|finally|where)\b|\w+:\s*$)/;
const IS_NO_CODE = /^\s*(?:$|#|\/[/*]|\*)/;
const LEADS_INTO_NEXT = /^\s*(?:@|template\b)/;
const OPENS_BLOCK = /[{:]\s*(?:(?:#|\/\/).*)?$/;
const CLOSES_BLOCK = /^\s*[)\]}]/;

/** Whole lines of the document. */
export interface Piece extends Span {
  /** Set if these lines open a block that has been cut down: where that really ends. */
  blockEnd?: number;
}

/** Line numbers count from 0, and `end` is the line after the last. */
interface Lines {
  start: number;
  end: number;
}

/** Finds statements by their indentation, which holds even where the code further up is half written. */
export class Statements {
  constructor(
    private readonly text: Text,
    private readonly notation: Notation,
  ) {}

  /**
   * The pieces that, joined by line breaks, are a program with the text at `offset` in all of its scopes. `text` may differ
   * from this one's by a word.
   */
  around(offset: number, text: Text): Piece[] {
    const line = text.lineAt(offset).number - 1;
    const headers: Piece[] = [];
    const closers: Piece[] = [];
    let body: Lines = { start: 0, end: this.text.lines };
    for (;;) {
      const statement = this.statementAt(line, body);
      const whole = spanOf(statement, text);
      const { from, to } = spanOf(statement, this.text);
      const inner = to - from > STATEMENT_CHARACTERS_MAX ? this.bodyOf(statement) : undefined;
      if (!inner) return [...headers, whole, ...closers];
      headers.push({ ...spanOf({ start: statement.start, end: inner.start }, text), blockEnd: whole.to });
      if (inner.end < statement.end) closers.unshift(spanOf({ start: inner.end, end: statement.end }, text));
      // A name in the first or last lines needs no more than any one statement of the body.
      if (line < inner.start || line >= inner.end)
        return [...headers, spanOf(this.statementAt(this.firstStartIn(inner), inner), text), ...closers];
      body = inner;
    }
  }

  private statementAt(line: number, body: Lines): Lines {
    const depth = depthOf(this.lineAt(this.firstStartIn(body)));
    const [start = body.start] = this.startsFrom(line, -1, depth, body);
    let last = start;
    for (const next of this.startsFrom(line + 1, 1, depth, body)) {
      if (!LEADS_INTO_NEXT.test(this.lineAt(last))) return { start, end: next };
      last = next;
    }
    return { start, end: Math.max(line + 1, body.end) };
  }

  /** Undefined if the statement is no block, as a long table is not. */
  private bodyOf({ start, end }: Lines): Lines | undefined {
    const header = [...this.text.iterLines(start + 1, Math.min(end, start + HEADER_LINES_MAX) + 1)];
    const bodyStart = start + header.findIndex((line) => OPENS_BLOCK.test(line)) + 1;
    let last = end - 1;
    while (last >= bodyStart && IS_NO_CODE.test(this.lineAt(last))) last--;
    const isCloser = CLOSES_BLOCK.test(this.lineAt(last)) && depthOf(this.lineAt(last)) <= depthOf(this.lineAt(start));
    const body = { start: bodyStart, end: isCloser ? last : end };
    return bodyStart > start && this.firstStartIn(body) < body.end ? body : undefined;
  }

  private firstStartIn({ start, end }: Lines): number {
    while (start < end && STARTS_NONE.test(this.lineAt(start))) start++;
    return start;
  }

  /** The lines of `body` that start a statement at this depth, from `first` on. */
  private *startsFrom(first: number, step: 1 | -1, depth: number, body: Lines): Generator<number> {
    for (const line of shallowLines(this.text, depth, first, step)) {
      if (line < body.start || line >= body.end) return;
      if (!STARTS_NONE.test(this.lineAt(line)) && !literalOf(nestingAbove(this.text, line, this.notation))) yield line;
    }
  }

  private lineAt(line: number): string {
    return line >= 0 && line < this.text.lines ? this.text.line(line + 1).text : "";
  }
}

function spanOf({ start, end }: Lines, text: Text): Span {
  return { from: text.line(start + 1).from, to: text.line(Math.min(end, text.lines)).to };
}
