// Parsing a long file would take a tenth of a second. A name's meaning depends only on the statement that it is in, so
// that is all that gets parsed.
import type { Text } from "@codemirror/state";
import { literalOf } from "../../syntax/lexer";
import { nestingAbove } from "../../syntax/nesting-above";
import type { Notation } from "../../syntax/notations/pairs";
import type { Span } from "../../syntax/parsers";

/** A longer statement, such as a class, is cut down to its first and last lines and one of the statements in it. */
export const STATEMENT_CHARACTERS_MAX = 4000;
const HEADER_LINES_MAX = 50;

/** Closers, comments, directives, labels and the later clauses of a statement. */
const STARTS_NONE = /^\s*(?:$|[)\]{}#*>]|\/[/*]|(?:else|elif|except|catch|finally|where)\b|\w+:\s*$)/;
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
  private readonly lines: string[];
  /** Finding the ends of a long class means passing all its lines, so those that have been cut down are remembered. */
  private readonly cutDown: { statement: Lines; inner: Lines; depth: number }[] = [];

  constructor(
    private readonly text: Text,
    private readonly notation: Notation,
  ) {
    this.lines = text.toJSON();
  }

  /**
   * The pieces that, joined by line breaks, are a program with the text at `offset` in all of its scopes. `text` may differ
   * from this one's by a word.
   */
  around(offset: number, text: Text): Piece[] {
    const line = text.lineAt(offset).number - 1;
    const headers: Piece[] = [];
    const closers: Piece[] = [];
    let body: Lines = { start: 0, end: this.lines.length };
    for (let depth = 0; ; depth++) {
      const { statement, inner } = this.cutAt(line, body, depth);
      const whole = spanOf(statement, text);
      if (!inner) return [...headers, whole, ...closers];
      headers.push({ ...spanOf({ start: statement.start, end: inner.start }, text), blockEnd: whole.to });
      if (inner.end < statement.end) closers.unshift(spanOf({ start: inner.end, end: statement.end }, text));
      // A name in the first or last lines needs no more than any one statement of the body.
      if (line < inner.start || line >= inner.end)
        return [...headers, spanOf(this.statementAt(this.firstStartIn(inner), inner), text), ...closers];
      body = inner;
    }
  }

  /** `inner` is the statement's body, if it is too long to be parsed whole. */
  private cutAt(line: number, body: Lines, depth: number): { statement: Lines; inner?: Lines } {
    const known = this.cutDown.find(
      (each) => each.depth === depth && each.statement.start <= line && line < each.statement.end,
    );
    if (known) return known;
    const statement = this.statementAt(line, body);
    const { from, to } = spanOf(statement, this.text);
    const inner = to - from > STATEMENT_CHARACTERS_MAX ? this.bodyOf(statement) : undefined;
    if (inner) this.cutDown.push({ statement, inner, depth });
    return { statement, inner };
  }

  private statementAt(line: number, body: Lines): Lines {
    const depth = this.depthOf(this.firstStartIn(body));
    let start = line;
    while (start > body.start && !this.startsStatement(start, depth)) start--;
    let end = line + 1;
    for (let last = start; end < body.end; end++) {
      if (!this.startsStatement(end, depth)) continue;
      if (!LEADS_INTO_NEXT.test(this.lines[last] ?? "")) break;
      last = end;
    }
    return { start, end };
  }

  /** Undefined if the statement is no block, as a long table is not. */
  private bodyOf({ start, end }: Lines): Lines | undefined {
    const header = this.lines.slice(start, Math.min(end, start + HEADER_LINES_MAX));
    const bodyStart = start + header.findIndex((line) => OPENS_BLOCK.test(line)) + 1;
    const last =
      this.lines.slice(bodyStart, end).findLastIndex((line) => !/^\s*(?:$|#|\/[/*]|\*)/.test(line)) + bodyStart;
    const isCloser = CLOSES_BLOCK.test(this.lines[last] ?? "") && this.depthOf(last) <= this.depthOf(start);
    const body = { start: bodyStart, end: isCloser ? last : end };
    return bodyStart > start && this.firstStartIn(body) < body.end ? body : undefined;
  }

  private firstStartIn({ start, end }: Lines): number {
    while (start < end && STARTS_NONE.test(this.lines[start] ?? "")) start++;
    return start;
  }

  private startsStatement(line: number, depth: number): boolean {
    const text = this.lines[line] ?? "";
    if (this.depthOf(line) > depth) return false;
    return !STARTS_NONE.test(text) && !literalOf(nestingAbove(this.text, line, this.notation));
  }

  /** With no regular expression, since a long class has thousands of lines to pass. */
  private depthOf(line: number): number {
    const text = this.lines[line] ?? "";
    let depth = 0;
    while (text[depth] === " " || text[depth] === "\t") depth++;
    return depth;
  }
}

function spanOf({ start, end }: Lines, text: Text): Span {
  return { from: text.line(start + 1).from, to: text.line(Math.min(end, text.lines)).to };
}
