// C and the languages that look like it.
import {
  blockComment,
  bracket,
  C_COMMENTS,
  code,
  DOUBLE_QUOTED,
  ESCAPE,
  hereDocument,
  lineComment,
  LOOSE_BRACKETS,
  type Notation,
  type Pair,
  quoted,
  SINGLE_QUOTED,
} from "./pairs";
import { END_TAG, HALF_TAG, startTag } from "./tags";

const NESTING_COMMENTS = [lineComment("//"), blockComment("/*", "*/", { nests: true })];
const QUOTES = [DOUBLE_QUOTED, SINGLE_QUOTED];
const TEXT_BLOCK = quoted('"""', { spansLines: true });

/** Only where a comparison is unlikely: after a type's name or a path, or before a type's name. */
const TYPE_ARGUMENTS = bracket(
  /<(?![<=\d ])(?:(?<=(?:\b[A-Z]\w*[a-z]\w*|::\w*|template ?|_cast|#include ?)<)|(?<=\w\w<)(?=[A-Z](?:[a-z>,]| extends)|(?:string|number|boolean|int)\b))/u,
  ">",
  { closerPattern: () => "(?<![=-])>", breaksAt: /;|&&|\|\|/u },
);

const CHARACTER_CLASS: Notation = { pairs: [], skipped: ESCAPE };
const PATTERN: Notation = {
  pairs: [
    { kind: "pattern", opener: /\[/u, closer: "]", lasts: "line", inside: () => CHARACTER_CLASS },
    bracket("(", ")", { lasts: "line" }),
    ...LOOSE_BRACKETS,
  ],
  skipped: ESCAPE,
};

/** A slash divides, unless an operand is due. */
export const REGULAR_EXPRESSION: Pair = {
  kind: "pattern",
  opener: /\/(?<=(?:^(?=\s*\/\S)|[(,=:[&|?{;~]|(?<![\w)\]])!|=>|\b(?:return|case|when|if))\s*\/)/u,
  closer: "/",
  lasts: "line",
  inside: () => PATTERN,
};

function script(more: (self: () => Notation) => Pair[]): Notation {
  const template = quoted("`", { spansLines: true, interpolations: [bracket("${", "}", { inside: () => self })] });
  const self: Notation = code([
    ...C_COMMENTS,
    DOUBLE_QUOTED,
    quoted("'"),
    template,
    REGULAR_EXPRESSION,
    ...more(() => self),
  ]);
  return self;
}

function jsx(expression: () => Notation): Pair {
  const braces = bracket("{", "}", { inside: expression });
  const values = ['"', "'"].map((quote) => quoted(quote, { spansLines: true, escape: null }));
  const attributes: Notation = { pairs: [...C_COMMENTS, braces, ...values, TYPE_ARGUMENTS] };
  const tag = startTag({
    opener: /<(?:\p{L}[\p{L}\p{N}_:.-]*|(?=>))/u,
    attributes: () => attributes,
    contentOf: () => content,
  });
  const content: Notation = { pairs: [braces, tag, HALF_TAG, ...LOOSE_BRACKETS], closers: END_TAG };
  const whereOperandIsDue = String.raw`(?=<)(?<=(?:^|[(,=:[&|?{]|=>|\breturn)\s*)(?!<\w+(?:,| extends |>\())`;
  return { ...tag, opener: new RegExp(whereOperandIsDue + tag.opener.source, "u") };
}

export const JAVASCRIPT = script((self) => [jsx(self)]);
export const TYPESCRIPT = script(() => [TYPE_ARGUMENTS]);
export const TSX = script((self) => [jsx(self), TYPE_ARGUMENTS]);

export const C = code([
  ...C_COMMENTS,
  quoted(/\b(?:u8|[uUL])?R"[^\s()\\]{0,16}\(/u, {
    spansLines: true,
    escape: null,
    closer: (opener) => `)${opener.slice(opener.indexOf('"') + 1, -1)}"`,
  }),
  quoted(/\b(?:u8|[uUL])'/u),
  ...QUOTES,
  TYPE_ARGUMENTS,
]);

export const JAVA = code([...C_COMMENTS, TEXT_BLOCK, ...QUOTES, TYPE_ARGUMENTS]);
export const GO = code([...C_COMMENTS, quoted("`", { spansLines: true, escape: null }), ...QUOTES]);
export const ZIG = code([lineComment("//"), { ...lineComment("\\\\"), kind: "string" }, ...QUOTES]);
export const JSON_WITH_COMMENTS = code([...C_COMMENTS, DOUBLE_QUOTED]);
/** There an apostrophe gives a number's width, or starts a literal. */
export const VERILOG = code([...C_COMMENTS, DOUBLE_QUOTED]);

export const C_SHARP: Notation = code([
  ...C_COMMENTS,
  quoted(/"{3,}/u, { spansLines: true, escape: null }),
  quoted(/@\$?"|\$@"/u, { spansLines: true, escape: /""/u }),
  quoted('$"', { escape: /\\.|\{\{/u, interpolations: [bracket("{", "}", { inside: () => C_SHARP, lasts: "line" })] }),
  ...QUOTES,
  TYPE_ARGUMENTS,
]);

export const RUST = code([
  ...NESTING_COMMENTS,
  quoted(/\b[bc]?r#*"/u, { spansLines: true, escape: null, closer: (opener) => `"${opener.replace(/[^#]/g, "")}` }),
  quoted('"', { spansLines: true }),
  // A name that no apostrophe follows is a lifetime or a label.
  quoted(/'(?![\p{L}_]\w*(?![\w']))/u),
  TYPE_ARGUMENTS,
]);

function interpolating(opener: string, closer: string, quotes: string[]): Notation {
  const interpolations = [bracket(opener, closer, { inside: () => self })];
  const strings = quotes.map((quote) => quoted(quote, { spansLines: quote.length > 1, interpolations }));
  const self: Notation = code([...NESTING_COMMENTS, ...strings, SINGLE_QUOTED, TYPE_ARGUMENTS]);
  return self;
}

export const KOTLIN = interpolating("${", "}", ['"""', '"']);
export const DART = interpolating("${", "}", ['"""', "'''", '"', "'"]);
export const SWIFT: Notation = code([
  ...NESTING_COMMENTS,
  quoted(/#+"/u, { escape: null, closer: (opener) => `"${opener.slice(0, -1)}` }),
  ...['"""', '"'].map((quote) =>
    quoted(quote, {
      spansLines: quote.length > 1,
      escape: /\\[^(]/u,
      interpolations: [bracket("\\(", ")", { inside: () => SWIFT })],
    }),
  ),
  TYPE_ARGUMENTS,
]);

export const PHP = code([
  lineComment(/\/\/|#(?!\[)/u),
  blockComment("/*", "*/"),
  hereDocument(/<<<['"]?\w+['"]?/u),
  ...['"', "'"].map((quote) => quoted(quote, { spansLines: true })),
]);

/** An address without quotes may hold `//` and `/*`. */
const ADDRESS: Notation = { pairs: [...QUOTES, bracket("(", ")")] };
const URL = bracket(/\burl\(/u, ")", { inside: () => ADDRESS, lasts: "line" });
export const CSS = code([blockComment("/*", "*/"), URL, DOUBLE_QUOTED, quoted("'")], { skipped: ESCAPE });
export const SCSS: Notation = { ...CSS, pairs: [lineComment("//"), ...CSS.pairs] };
