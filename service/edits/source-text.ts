import type { Language } from "../syntax/languages";
import { Lexer, literalOf, type Mark } from "../syntax/lexer";

/** `string` is a line whose start is inside one, so that its indentation is part of the text. */
type LineKind = "blank" | "code" | "comment" | "string";

export interface Line {
  text: string;
  kind: LineKind;
}

/** Lines from `from` up to `to`, counted from 0. */
export interface LineRange {
  from: number;
  to: number;
}

export interface Splice {
  from: number;
  to: number;
  text: string;
}

/**
 * A file or a code block, split into lines that are classified as code, comment, string or blank. It has LF endings.
 */
export class SourceText {
  readonly lines: readonly Line[];
  private readonly starts: number[] = [];

  constructor(
    readonly text: string,
    readonly language: Language,
  ) {
    const marks: Mark[] = [];
    const lexer = new Lexer(language.notation, undefined, marks);
    let start = 0;
    let lastCode = "";
    let isInDocstring = false;
    this.lines = text.split("\n").map((line) => {
      const literal = literalOf(lexer.nesting);
      marks.length = 0;
      lexer.readLine(line, 0);
      this.starts.push(start);
      start += line.length + 1;
      // A docstring's indentation follows its code's.
      if (literal === "string") {
        return { text: line, kind: isInDocstring ? (line.trim() ? "comment" : "blank") : "string" };
      }
      if (line.trim() === "") return { text: line, kind: "blank" };
      isInDocstring = language.grammar === "python" && /:\s*(?:#.*)?$/.test(lastCode) && /^\s*r?(?:"""|''')/.test(line);
      if (isInDocstring || isOnlyComment(line, marks, literal === "comment")) return { text: line, kind: "comment" };
      lastCode = line.trimEnd();
      return { text: line, kind: "code" };
    });
  }

  line(number: number): Line {
    return this.lines[number] ?? { text: "", kind: "blank" };
  }

  startOf(line: number): number {
    return this.starts[line] ?? this.text.length;
  }

  endOf(line: number): number {
    return this.startOf(line) + this.line(line).text.length;
  }

  slice({ from, to }: LineRange): Line[] {
    return this.lines.slice(from, to);
  }

  /** The splice that puts `lines` in the place of `range`, which must not be empty. */
  replacing(range: LineRange, lines: readonly string[]): Splice {
    const from = this.startOf(range.from);
    const to = this.endOf(range.to - 1);
    return { from, to: lines.length === 0 ? Math.min(to + 1, this.text.length) : to, text: lines.join("\n") };
  }

  /** The text with these splices made. Undefined if two of them overlap. */
  with(splices: readonly Splice[]): string | undefined {
    let result = "";
    let end = 0;
    for (const { from, to, text } of splices.toSorted((a, b) => a.from - b.from || a.to - b.to)) {
      if (from < end) return undefined;
      result = result + this.text.slice(end, from) + text;
      end = to;
    }
    return result + this.text.slice(end);
  }
}

function isOnlyComment(line: string, marks: readonly Mark[], startsInComment: boolean): boolean {
  const own = marks.filter(({ opened }) => opened?.pair.kind === "comment");
  const isFirst = startsInComment || own[0]?.from === line.search(/\S/);
  return isFirst && own.every(({ type, to }) => type !== "closes" || to >= line.trimEnd().length);
}

export function textsOf(lines: readonly Line[]): string[] {
  return lines.map(({ text }) => text);
}

/** What lines are compared by. A comma at the end is left out, since it depends on whether another entry follows. */
export function keyOf({ text }: Pick<Line, "text">): string {
  return text.trim().replace(/,$/, "");
}

export function isNonBlank({ text }: Pick<Line, "text">): boolean {
  return text.trim() !== "";
}

export function wordsOf(text: string): string[] {
  return text.match(/[\p{L}\p{M}\p{N}_$]+/gu) ?? [];
}

/** What a line is about: the name that it sets or calls, or its keyword. It stays when the line is edited. */
export function headOf({ text }: Pick<Line, "text">): string {
  const line = text.trim();
  return (
    /^(?:return|raise|throw|yield|if|elif|while|for|from \S+)\b/.exec(line)?.[0] ??
    /^[^=(:]*/.exec(line)?.[0].trim() ??
    ""
  );
}

/** Whether these lines have enough words to identify a place. `try {` and `}` could be anywhere. */
export function areDistinctive(lines: readonly Pick<Line, "text">[]): boolean {
  return new Set(lines.flatMap(({ text }) => wordsOf(text))).size >= 3;
}

/** Where `run` starts in `keys`, each time. */
export function placesOf(run: readonly string[], keys: readonly string[], from: number = 0): number[] {
  const places: number[] = [];
  for (let at = keys.indexOf(run[0] ?? "", from); at >= 0; at = keys.indexOf(run[0] ?? "", at + 1)) {
    if (run.every((key, index) => keys[at + index] === key)) places.push(at);
  }
  return places;
}

/** The lines of a range that are not blank, each with its number. */
export function nonBlankLines(
  lines: readonly Line[],
  { from, to }: LineRange = { from: 0, to: lines.length },
): (Line & { number: number })[] {
  return lines
    .slice(from, to)
    .map((line, index) => ({ ...line, number: from + index }))
    .filter(isNonBlank);
}
