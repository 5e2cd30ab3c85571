// The parts from which each language's pairs and quotes are described.

/** Something that opens and must be closed. No pattern here may have a capturing group, and each sees one line. */
export interface Pair {
  kind: "bracket" | "markup" | "string" | "comment" | "pattern";
  opener: RegExp;
  /** The closer's text, or how to make it from the opener's. */
  closer: string | ((opener: string) => string);
  /** A regular expression for the closer, where searching for its text will not do. */
  closerPattern?: (closer: string) => string;
  /** What it holds, if that is not more of what is around it. */
  inside?: () => Notation;
  /** Even without its closer, it ends with its line or its paragraph. */
  lasts?: "line" | "paragraph";
  /** Even without its closer, it ends just before this. */
  breaksAt?: RegExp;
  /** Leaving it open breaks nothing. It is known only because editors close it. */
  isOptional?: boolean;
  /** Its closer starts a line. */
  closesOwnLine?: boolean;
  /** What its closer opens, as a start tag's does an element. */
  next?: (opener: string, closer: string) => Pair | undefined;
}

/** What can open and close in one kind of text. */
export interface Notation {
  /** The first that matches wins. */
  pairs: readonly Pair[];
  /** Closers that can mean nothing else, and so are faults where nothing is open. */
  closers?: RegExp;
  /** Text that only looks like a delimiter, such as an escaped quote. */
  skipped?: RegExp;
}

export function literally(text: string): string {
  return text.replace(/[$()*+./?[\\\]^{|}]/g, "\\$&");
}

const patternOf = (opener: string | RegExp): RegExp =>
  typeof opener === "string" ? new RegExp(literally(opener), "u") : opener;

export function bracket(opener: string | RegExp, closer: Pair["closer"], more?: Partial<Pair>): Pair {
  return { kind: "bracket", opener: patternOf(opener), closer, ...more };
}

export const BRACKETS = [bracket("(", ")"), bracket("[", "]"), bracket("{", "}")];
export const CLOSING_BRACKET = /[)\]}]/u;
export const LOOSE_BRACKETS = BRACKETS.map((pair): Pair => ({ ...pair, isOptional: true, lasts: "line" }));
export const ESCAPE = /\\./u;
export const TEXT: Notation = { pairs: LOOSE_BRACKETS };

export function lineComment(opener: string | RegExp): Pair {
  return {
    kind: "comment",
    opener: patternOf(opener),
    closer: "",
    inside: () => TEXT,
    lasts: "line",
    isOptional: true,
  };
}

export function blockComment(opener: string | RegExp, closer: Pair["closer"], { nests = false } = {}): Pair {
  const pair: Pair = { kind: "comment", opener: patternOf(opener), closer, inside: () => inside };
  const inside: Notation = nests ? { pairs: [pair, ...LOOSE_BRACKETS] } : TEXT;
  return pair;
}

export interface StringOptions extends Partial<Pair> {
  spansLines?: boolean;
  /** Null if a backslash is only a backslash. */
  escape?: RegExp | null;
  interpolations?: Pair[];
}

/** Unless `options` name another closer, a string ends with the quote that began it. */
export function quoted(opener: string | RegExp, options: StringOptions = {}): Pair {
  const { spansLines, escape = ESCAPE, interpolations = [], ...more } = options;
  const inside: Notation = { pairs: [...interpolations, ...LOOSE_BRACKETS], skipped: escape ?? undefined };
  return {
    kind: "string",
    opener: patternOf(opener),
    closer: (text) => text.replace(/^[^"'`]+/, ""),
    inside: () => inside,
    lasts: spansLines ? undefined : "line",
    ...more,
  };
}

/** Its text is taken to start at once, and not on the next line. */
export function hereDocument(opener: RegExp): Pair {
  return quoted(opener, {
    spansLines: true,
    escape: null,
    closesOwnLine: true,
    closer: (text) => /\w+/.exec(text)?.[0] ?? "",
    closerPattern: (name) => String.raw`\b(?<=^\s*)${name}\b`,
  });
}

/** A block that words open and close. */
export function wordBlock(opener: RegExp, closer: string): Pair {
  return bracket(opener, closer, {
    closesOwnLine: true,
    closerPattern: () => String.raw`(?<![\w.:$-])${closer}(?![\w:?-])`,
  });
}

export function code(pairs: Pair[], more?: Partial<Notation>): Notation {
  return { pairs: [...pairs, ...BRACKETS], closers: CLOSING_BRACKET, ...more };
}

export const C_COMMENTS = [lineComment("//"), blockComment("/*", "*/")];
export const DOUBLE_QUOTED = quoted('"');
/** After a word or a bracket, an apostrophe is a prime, a transpose or part of a number. */
export const SINGLE_QUOTED = quoted(/(?<![\p{L}\p{N}_)\]}'.])'/u);

/** For a language that is not known. Whatever its comments are, their apostrophes must not count. */
export const GENERIC: Notation = { pairs: [DOUBLE_QUOTED, { ...SINGLE_QUOTED, isOptional: true }, ...BRACKETS] };
