// Languages that are mostly text.
import { CSS, JAVASCRIPT, PHP, SCSS, TYPESCRIPT } from "./braces";
import {
  blockComment,
  bracket,
  BRACKETS,
  ESCAPE,
  GENERIC,
  lineComment,
  literally,
  LOOSE_BRACKETS,
  type Notation,
  type Pair,
  quoted,
  TEXT,
} from "./pairs";
import { END_TAG, HALF_TAG, startTag } from "./tags";

const VOID_ELEMENTS = "area base br col embed hr img input link meta param source track wbr".split(" ");
const TAG_NAME = /<\p{L}[\p{L}\p{N}_:.-]*/u;
const COMMENT = blockComment("<!--", "-->");
const markup = (opener: string | RegExp, closer: string, more?: Partial<Pair>): Pair =>
  bracket(opener, closer, { kind: "markup", ...more });

interface Dialect {
  /** A template language's own pairs, which may stand anywhere. */
  embedded?: Pair[];
  /** By element, where the content is not markup. Undefined where there is none. */
  contents?: Map<string, Notation | undefined>;
}

function tagged({ embedded = [], contents }: Dialect): Notation {
  const values = ['"', "'"].map((quote) =>
    quoted(new RegExp(String.raw`${quote}(?<=(?:^|=)\s*.)`, "u"), {
      spansLines: true,
      escape: null,
      interpolations: embedded,
    }),
  );
  // A quote starts a value only after its `=`, and a value without quotes may hold neither.
  const attributes: Notation = {
    pairs: [...embedded, ...values],
    closers: /["'](?<!(?:^|=)\s*.)|=(?<==\s*[^\s"'=<>{}]+=)/u,
  };
  const contentOf = (name: string): Notation | undefined => (contents?.has(name) ? contents.get(name) : content);
  const content: Notation = {
    pairs: [
      ...embedded,
      COMMENT,
      quoted("<![CDATA[", { spansLines: true, escape: null, closer: "]]>" }),
      markup(/<[!?](?=[A-Za-z])/u, ">", { inside: () => GENERIC }),
      startTag({ opener: TAG_NAME, attributes: () => attributes, contentOf }),
      HALF_TAG,
      ...LOOSE_BRACKETS,
    ],
    closers: END_TAG,
  };
  return content;
}

const htmlContents = (script: Notation, style: Notation): Dialect["contents"] =>
  new Map([
    ["script", script],
    ["style", style],
    ["textarea", TEXT],
    ...VOID_ELEMENTS.map((name) => [name, undefined] as const),
  ]);

export const XML = tagged({});
export const HTML = tagged({
  embedded: [bracket("{{", "}}", { inside: () => GENERIC }), bracket("{%", "%}", { inside: () => GENERIC })],
  contents: htmlContents(JAVASCRIPT, CSS),
});
export const VUE = tagged({
  embedded: [bracket("{{", "}}", { inside: () => TYPESCRIPT })],
  contents: htmlContents(TYPESCRIPT, SCSS),
});
export const SVELTE = tagged({
  embedded: [bracket(/\{\/?/u, "}", { inside: () => TYPESCRIPT })],
  contents: htmlContents(TYPESCRIPT, SCSS),
});
export const PHP_PAGE = tagged({
  embedded: [markup(/<\?(?:php|=)/u, "?>", { inside: () => PHP, isOptional: true })],
  contents: htmlContents(JAVASCRIPT, CSS),
});

const inParagraph = (pair: Pair): Pair => ({ ...pair, lasts: "paragraph" });
/** After a letter or a digit, a straight quote means inches or closes a quotation. */
const QUOTATION = markup(/(?<![^\s([])"/u, '"', { lasts: "paragraph" });
const PROSE_PAIRS = [
  ...BRACKETS,
  QUOTATION,
  ...["“”", "«»", "（）", "「」", "『』", "【】", "《》"].map(([opener = "", closer = ""]) => bracket(opener, closer)),
].map(inParagraph);
const EMOTICON = /(?<!\S)[:;]-?[()]/u;

export const PROSE: Notation = { pairs: PROSE_PAIRS, skipped: EMOTICON };

export const MARKDOWN: Notation = {
  pairs: [
    {
      kind: "markup",
      opener: /(?=[`~])(?<=^\s*)(?:`{3,}(?!.*`)|~{3,})/u,
      closer: (fence) => fence,
      closerPattern: (fence) => String.raw`(?=${fence})(?<=^\s*)${fence}+(?=\s*$)`,
      inside: () => GENERIC,
      closesOwnLine: true,
    },
    { kind: "markup", opener: /`+/u, closer: (ticks) => ticks, inside: () => TEXT, lasts: "paragraph" },
    COMMENT,
    markup(/(?<![\w*])\*\*(?![\s*/])/u, "**", { lasts: "paragraph" }),
    markup("$$", "$$"),
    // It is as often a price or a variable.
    markup(/\$(?![\s\d])/u, "$", { lasts: "line", isOptional: true }),
    ...PROSE_PAIRS,
  ],
  skipped: new RegExp(`${ESCAPE.source}|${EMOTICON.source}`, "u"),
};

const VERBATIM: Notation = { pairs: [] };
const endOfEnvironment = (begin: string): string => begin.replace("begin", "end");
/** Round and square brackets need not match, as in the interval [0, 1). */
export const LATEX: Notation = {
  pairs: [
    lineComment("%"),
    bracket(/\\begin\{(?:verbatim|lstlisting|minted)\}/u, endOfEnvironment, {
      inside: () => VERBATIM,
      closesOwnLine: true,
    }),
    bracket(/\\begin\{[^{}]+\}/u, endOfEnvironment, { closesOwnLine: true }),
    markup("$$", "$$"),
    markup("$", "$", { lasts: "paragraph" }),
    markup("\\(", "\\)"),
    markup("\\[", "\\]"),
    ...["()", "[]"].map(([opener = "", closer = ""]) =>
      markup(`\\left${opener}`, `\\right${closer}`, { closerPattern: () => `${literally("\\right")}\\\\?[^a-zA-Z]` }),
    ),
    bracket("{", "}"),
    ...LOOSE_BRACKETS,
  ],
  closers: /\}|\\end\{[^{}]+\}/u,
  skipped: /\\[^a-zA-Z()[\]]/u,
};
