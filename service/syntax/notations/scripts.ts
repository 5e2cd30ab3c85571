// Languages of other families than C's.
import { REGULAR_EXPRESSION } from "./braces";
import {
  blockComment,
  bracket,
  BRACKETS,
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
  wordBlock,
} from "./pairs";

const HASH_COMMENT = lineComment("#");
/** Within a word a hash is something else, as in `$#` or a URL. */
const SPACED_HASH_COMMENT = lineComment(/(?<!\S)#/u);
const LONG = { spansLines: true };
const RAW = { spansLines: true, escape: null };
/** One character between apostrophes, where an apostrophe alone is part of a name. */
const CHARACTER = /(?<![\w'])'(?:\\.[^']*|[^\\'])'/u;

const PYTHON_STRINGS: Pair[] = ['"""', "'''", '"', "'"].flatMap((quote) => {
  const spansLines = quote.length > 1;
  const field = bracket("{", "}", { inside: () => PYTHON_FIELD, lasts: spansLines ? undefined : "line" });
  const formatted = new RegExp(String.raw`\b(?:[fFt][rR]?|[rR][fFt])${quote}`, "u");
  return [
    quoted(formatted, { spansLines, escape: /\\[^{]|\{\{/u, interpolations: [field] }),
    quoted(quote, { spansLines }),
  ];
});
/** A hash there belongs to a format. */
const PYTHON_FIELD = code(PYTHON_STRINGS);
export const PYTHON = code([HASH_COMMENT, ...PYTHON_STRINGS]);

const command = (word: string): RegExp =>
  new RegExp(String.raw`\b${word}(?<=(?:^|[;&|(]|\b(?:then|else|do))\s*${word})(?![\w=-])`, "u");
const SUBSTITUTIONS = [bracket("$(", ")", { inside: () => SHELL }), bracket("${", "}", { inside: () => SHELL })];
/** It lists no closers, since a `)` also ends each pattern of a `case`. */
export const SHELL: Notation = {
  pairs: [
    SPACED_HASH_COMMENT,
    hereDocument(/(?<!<)<<-? ?['"\\]?[A-Za-z_]\w*['"]?/u),
    quoted("$'", LONG),
    quoted("'", RAW),
    quoted('"', { ...LONG, interpolations: SUBSTITUTIONS }),
    quoted("`", LONG),
    ...[wordBlock(command("if"), "fi"), wordBlock(command("do"), "done"), wordBlock(command("case"), "esac")],
    ...BRACKETS.map((pair): Pair => (pair.closer === "]" ? { ...pair, lasts: "line" } : pair)),
  ],
  closers: /\}|\b(?<=(?:^|;)\s*)(?:fi|done|esac)(?![\w=-])/u,
  skipped: ESCAPE,
};

/** A Makefile or a Dockerfile, whose commands end with their lines. */
export const RECIPES: Notation = {
  pairs: [SPACED_HASH_COMMENT, DOUBLE_QUOTED, SINGLE_QUOTED, ...BRACKETS],
  skipped: ESCAPE,
};

const BRACKET_OR_END = /[)\]}]|\b(?<=^\s*)end\b(?![:?])/u;

export const RUBY: Notation = code(
  [
    HASH_COMMENT,
    { ...blockComment(/^=begin\b/u, "=end"), closesOwnLine: true },
    hereDocument(/<<[~-]?['"]?[A-Z_]{2,}['"]?/u),
    quoted('"', { ...LONG, interpolations: [bracket("#{", "}", { inside: () => RUBY })] }),
    quoted("'", LONG),
    REGULAR_EXPRESSION,
    // After a statement these words are modifiers, and a loop's `do` opens nothing more.
    wordBlock(/\b(?<=(?:^|[=;(])\s*)(?:if|unless|while|until|for|case|begin|class|module)\b(?![:?])/u, "end"),
    wordBlock(/(?<![\w.:])def (?![\w.?!]+(?:\(.*\))? = )|(?<![\w.:])do\b(?!:)(?<!^\s*(?:while|until|for) .*)/u, "end"),
  ],
  { closers: BRACKET_OR_END, skipped: /\$['"]/u },
);

const longBracketCloser = (opener: string): string => `]${opener.replace(/[^=]/g, "")}]`;
export const LUA = code(
  [
    blockComment(/--\[=*\[/u, longBracketCloser),
    lineComment("--"),
    quoted(/\[=*\[/u, { ...RAW, closer: longBracketCloser }),
    DOUBLE_QUOTED,
    quoted("'"),
    wordBlock(/\b(?:function|if|do)\b/u, "end"),
    wordBlock(/\brepeat\b/u, "until"),
  ],
  { closers: BRACKET_OR_END },
);

export const ELIXIR: Notation = code(
  [
    HASH_COMMENT,
    ...['"""', '"'].map((quote) =>
      quoted(quote, { ...LONG, interpolations: [bracket("#{", "}", { inside: () => ELIXIR })] }),
    ),
    SINGLE_QUOTED,
    wordBlock(/(?<![\w.:])(?:do|fn)\b(?!:)/u, "end"),
  ],
  { closers: BRACKET_OR_END, skipped: /(?<!\w)\?\\?./u },
);

export const JULIA = code(
  [
    blockComment("#=", "=#", { nests: true }),
    HASH_COMMENT,
    ...['"""', '"'].map((quote) => quoted(quote, LONG)),
    SINGLE_QUOTED,
    wordBlock(
      /\b(?<=^\s*(?:@\w+ )?)(?:if|for|while)\b|(?<![\w.:[])(?:function|macro|module|struct|begin|let|try|quote|do)\b/u,
      "end",
    ),
  ],
  { closers: BRACKET_OR_END },
);

export const PERL = code(
  [
    SPACED_HASH_COMMENT,
    hereDocument(/<<~?['"]?[A-Z_]{2,}['"]?/u),
    quoted('"', LONG),
    SINGLE_QUOTED,
    REGULAR_EXPRESSION,
  ],
  { skipped: /\\.|\$['"]/u },
);

export const POWERSHELL: Notation = code(
  [
    blockComment("<#", "#>"),
    SPACED_HASH_COMMENT,
    quoted(/@["']$/u, { ...RAW, closer: (opener) => `${opener.slice(1)}@`, closesOwnLine: true }),
    quoted('"', { ...LONG, escape: /`./u, interpolations: [bracket("$(", ")", { inside: () => POWERSHELL })] }),
    quoted("'", RAW),
  ],
  { skipped: /`./u },
);

export const R = code([HASH_COMMENT, quoted('"', LONG), quoted("'", LONG), quoted("`")]);
export const SQL = code([lineComment("--"), blockComment("/*", "*/"), quoted("'", RAW), DOUBLE_QUOTED, quoted("`")]);
export const LISP = code([lineComment(";"), blockComment("#|", "|#"), quoted('"', LONG)], { skipped: ESCAPE });
export const HASKELL = code([blockComment("{-", "-}", { nests: true }), lineComment("--"), DOUBLE_QUOTED], {
  skipped: CHARACTER,
});
export const OCAML = code([blockComment(/\(\*(?!\))/u, "*)", { nests: true }), quoted('"', LONG)], {
  skipped: CHARACTER,
});
export const F_SHARP: Notation = { ...OCAML, pairs: [lineComment("//"), quoted('"""', RAW), ...OCAML.pairs] };
export const MATLAB = code([
  lineComment("%"),
  quoted('"', { escape: null }),
  quoted(SINGLE_QUOTED.opener, { escape: null }),
]);
export const BASIC = code([lineComment("'"), quoted('"', { escape: null })]);
export const TOML = code([
  HASH_COMMENT,
  quoted('"""', LONG),
  quoted("'''", RAW),
  DOUBLE_QUOTED,
  quoted("'", { escape: null }),
]);
export const TERRAFORM: Notation = code([
  HASH_COMMENT,
  ...C_COMMENTS,
  hereDocument(/<<-?\w+/u),
  quoted('"', { interpolations: [bracket("${", "}", { inside: () => TERRAFORM })] }),
]);

/** A quote or a bracket opens something only where a value starts. Elsewhere it is part of plain text. */
const atValue = (delimiter: string): RegExp => new RegExp(String.raw`${delimiter}(?<=(?:^|[:?-]\s)\s*.)`, "u");
const YAML_FLOW: Notation = code([SPACED_HASH_COMMENT, DOUBLE_QUOTED, quoted(SINGLE_QUOTED.opener, { escape: /''/u })]);
export const YAML: Notation = {
  pairs: [
    SPACED_HASH_COMMENT,
    quoted(atValue('"')),
    quoted(atValue("'"), { escape: /''/u }),
    bracket(atValue("\\["), "]", { inside: () => YAML_FLOW }),
    bracket(atValue("\\{"), "}", { inside: () => YAML_FLOW }),
    bracket("${{", "}}", { lasts: "line" }),
    ...LOOSE_BRACKETS,
  ],
};
