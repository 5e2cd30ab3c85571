import { isRequired } from "./faults";
import { allOf, literalOf, type Mark, type Nesting, type Opened } from "./lexer";

export interface Closer {
  from: number;
  text: string;
}

/** The delimiters of a text that is inserted into a document. Offsets count from its start. */
export class LexedText {
  constructor(
    private readonly text: string,
    private readonly atLineStart: Nesting,
    /** They include those earlier on the line. */
    readonly marks: readonly Mark[],
  ) {}

  nestingAt(offset: number): Nesting {
    const last = this.marks.findLast(({ to }) => to <= offset);
    return last ? last.nesting : this.atLineStart;
  }

  literalAt(offset: number): ReturnType<typeof literalOf> {
    return literalOf(this.nestingAt(offset));
  }

  /** What the text has opened and must yet close, from the innermost outward. */
  owedAt(offset: number): Opened[] {
    return allOf(this.nestingAt(offset)).filter((opened) => opened.to > 0 && isRequired(opened));
  }

  /** Whether `offset` is outside all that the text opens. */
  isOutermostAt(offset: number): boolean {
    return (this.nestingAt(offset)?.from ?? -1) < 0;
  }

  /** What closes or separates things that the text did not open, in order. */
  get outerClosers(): Closer[] {
    const closers = this.marks
      .filter(
        ({ type, from, opened }) => from >= 0 && (type === "stray" || (type === "closes" && opened && opened.from < 0)),
      )
      .map(({ from, to }) => ({ from, text: this.text.slice(from, to) }));
    const separators = Array.from(this.text.matchAll(/[;,]/g), ({ 0: text, index: from }) => ({ from, text })).filter(
      ({ from }) => this.isOutermostAt(from) && !this.literalAt(from),
    );
    return [...closers, ...separators].sort((a, b) => a.from - b.from);
  }
}
