import type { Language } from "./languages";

/** A stretch of text where brackets and indentation mean nothing. An unfinished one reaches past its last character. */
export interface Literal {
  kind: "comment" | "string" | "pattern";
  from: number;
  to: number;
}

export interface Syntax {
  language: Language;
  /** In order. The text may stop anywhere, as it does at a cursor. */
  literalsIn: (text: string) => Literal[];
}

/** The kind of literal that a character inserted at `offset` would be in. */
export function kindAt(literals: readonly Literal[], offset: number): Literal["kind"] | undefined {
  return literals.find(({ from, to }) => from < offset && offset < to)?.kind;
}

/** A line comment includes its line feed, so that a cursor at the line's end is inside it. */
export function commentAt(text: string, from: number, to: number): Literal {
  const isClosed = /^(?:\/\*[^]*\*\/|<[^]*(?:-->|#>)|--\[\[[^]*\]\])$/.test(text.slice(from, to));
  return { kind: "comment", from, to: isClosed ? to : to + 1 };
}

/** For a language with no grammar: the quotes and comments that most languages share. */
export function plainSyntax(language: Language): Syntax {
  const lineComment = language.lineComment ? `|(?<=^|\\s)${language.lineComment}.*` : "";
  const other = language.otherComment ? `${language.otherComment.source}|` : "";
  const comment = String.raw`(?<comment>${other}(?<!\w)/\*[^]*?(?:\*/|(?![^]))${lineComment})`;
  const long = String.raw`(?<long>"""|'''|\x60)(?:\\[^]|[^])*?(?:(?<longEnd>\k<long>)|(?![^]))`;
  const short = String.raw`(?<short>"|(?<![\w<&])')(?:\\.|.)*?(?:(?<shortEnd>\k<short>)|$)`;
  const literal = new RegExp([comment, long, short].join("|"), "gm");

  const literalsIn = (text: string): Literal[] =>
    Array.from(text.matchAll(literal), ({ 0: match, index: from, groups = {} }): Literal => {
      const to = from + match.length;
      if (groups.comment) return commentAt(text, from, to);
      return { kind: "string", from, to: (groups.longEnd ?? groups.shortEnd) ? to : to + 1 };
    });
  return { language, literalsIn: language.isProse ? () => [] : literalsIn };
}
