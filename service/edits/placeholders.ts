// Text such as `// ... rest unchanged`, which stands for code that the model did not repeat.
import { type Hunk, hunksBetween } from "./hunks";
import { indentOf } from "./indentation";
import { headOf, isNonBlank, keyOf, type Line, SourceText, wordsOf } from "./source-text";

/** A line of a block, which may stand for lines of the file. */
export interface BlockLine extends Line {
  isPlaceholder?: boolean;
}

const LINE_CHARACTERS_MAX = 300;
const COMMENTED = /^\s*(?:(?:pass|\.{3})\s+)?(?:\/\/+|\{?\/\*+|#+|--\s|<!--|;+|%+)(.*?)(?:\*\/\}?|-->)?\s*$/;
const DOTS = /^\s*[([]?(?:\.{3}|\u2026)/;
const ONLY_DOTS = /^\s*(?:\[?(?:\.{3}|\u2026)\]?|"\.{3}"(?:: "\.{3}")?)[,;]?\s*$/;
/** A comment with one of these phrases is a placeholder, whatever else it says. */
const SURE =
  /\b(?:omitted|for brevity|same as (?:before|above)|(?:stays?|remains?) (?:the same|unchanged)|rest of (?:the|your) (?:\w+ )?(?:code|file|function|method|class|component|logic|implementation))\b/i;
/** A string, since the bundler escapes those, and one wide character in a program doubles its memory. */
const SURE_IN_OTHER_LANGUAGES = new RegExp("(?:其余|其他|现有|原有).{0,8}(?:代码|不变)|省略|остальной код", "i");
/**
 * These words make a placeholder only among `FILLER`: "existing fields" does, and "leave the original list unchanged"
 * does not.
 */
const HINT = /^(?:rest|remaining|existing|original|others?|previous|more|same|etc|snip|changes|unchanged|before)$/;
const FILLER = new RegExp(
  `^(?:${[
    "the|your|of|and|is|are|as|no|all|keep|goes|go|here|above|below|stays?|remains?|everything|else",
    "code|file|logic|body|implementation|content|lines?|class(?:es)?|functions?|methods?|imports?",
    "fields?|props|properties|members?|attributes?|cases?|routes?|tests?|options?|settings?|rules?|styles?",
    "keys?|services?|steps?|items?|entries|config|configuration|dependencies|scripts?|setup",
  ].join("|")})$`,
);
/** A whole body on one line, as in `f(a) { ... }`. */
const INLINE_BODY = /^(.*[{[])([^{}[\]]+)([}\]][);,]*)\s*$|^(\s*(?:async def|def|class) .*:)( .+)()$/;
const LIST_WITH_GAP = /^([^[{]*[[{])\s*\.{3},\s*(.*?),?\s*([\]}][;,]?)$/;
const SPREAD = /^\s*(?:\.{3}|\*\*)((?:existing|other|previous|rest)\w*),?\s*$/i;
/** A longer comment is a sentence about the code below it. */
const LABEL_WORDS_MAX = 4;
const TRAILING_COMMENT = /^(.*\S)\s+((?:\/\/|#)\s*(?:\.{3}|\u2026|rest of ).*)$/;

function isPlaceholder(line: string): boolean {
  if (ONLY_DOTS.test(line)) return true;
  const comment = COMMENTED.exec(line)?.[1];
  if (comment === undefined) return false;
  const words = comment.toLowerCase().match(/\p{L}+/gu) ?? [];
  const isAllHint =
    words.some((word) => HINT.test(word)) && words.every((word) => HINT.test(word) || FILLER.test(word));
  const trailsOff = /(?:\.{3}|\u2026)\s*$/.test(comment) && words.some((word) => HINT.test(word));
  return DOTS.test(comment) || isAllHint || trailsOff || SURE.test(comment) || SURE_IN_OTHER_LANGUAGES.test(comment);
}

/** The block with each placeholder on a line of its own. A line that the file has is never one. */
export function withPlaceholders(code: string, file: SourceText): BlockLine[] {
  const own = new Set(file.lines.map(keyOf));
  const isNew = (text: string): boolean =>
    text.length <= LINE_CHARACTERS_MAX && (!own.has(keyOf({ text })) || ONLY_DOTS.test(text));
  const split = new SourceText(code, file.language).lines.flatMap((line) => {
    if (line.kind !== "code" || !isNew(line.text) || isPlaceholder(line.text)) return line.text;
    const indent = indentOf(line);
    // Groups of the branch that did not match are undefined.
    const [start, body = "", end] = INLINE_BODY.exec(line.text)?.slice(1).filter(Boolean) ?? [];
    const isType = /\w\[$/.test(start ?? "");
    if (start && !isType && isPlaceholder(body) && (end !== undefined || hasBody(line, file))) {
      return [start, `${indent}  ${body.trim()}`, ...(end ? [indent + end] : [])];
    }
    const [, listStart, elements, listEnd = ""] = LIST_WITH_GAP.exec(line.text) ?? [];
    if (listStart && !/\w\[$/.test(listStart)) {
      return [listStart, `${indent}    ...`, `${indent}    ${elements},`, indent + listEnd];
    }
    const [, before, comment = ""] = TRAILING_COMMENT.exec(line.text) ?? [];
    return before && isPlaceholder(comment)
      ? [before, indent + (/[{:]$/.test(before) ? "  " : "") + comment]
      : line.text;
  });
  const isMadeUp = (name: string | undefined): boolean =>
    name !== undefined && !file.text.includes(name) && code.indexOf(name) === code.lastIndexOf(name);
  return new SourceText(split.join("\n"), file.language).lines.map((line) => {
    const isDocumentation = line.kind === "comment" && !COMMENTED.test(line.text.slice(0, LINE_CHARACTERS_MAX));
    const mayBe = line.kind !== "string" && !isDocumentation && isNew(line.text);
    return mayBe && (isPlaceholder(line.text) || isMadeUp(SPREAD.exec(line.text)?.[1]))
      ? { ...line, isPlaceholder: true }
      : line;
  });
}

/** In Python, dots are also the whole body of a stub. */
function hasBody(definition: Line, { lines }: SourceText): boolean {
  const head = headOf(definition);
  return lines.some(
    (line, at) => headOf(line) === head && ![line, lines[at + 1]].some((each) => each?.text.trimEnd().endsWith("...")),
  );
}

/**
 * Placeholders come in any words and any language. So where `block` is to take the place of `old`, a new comment also
 * counts as one if code has gone from where it stands, and it is not about the new code below it.
 */
export function withUnknownPlaceholders(block: readonly BlockLine[], old: readonly Line[]): BlockLine[] {
  const found = new Set(
    hunksBetween(old, block).map((hunk) => lastInPlaceOfCode(hunk) ?? labelInPlaceOfCode(hunk, block)),
  );
  return block.map((line) => (found.has(line) ? { ...line, isPlaceholder: true } : line));
}

function lastInPlaceOfCode({ removed, added }: Hunk<BlockLine>): BlockLine | undefined {
  const last = added.at(-1);
  if (!last || !(isComment(last) || /^(?:pass|\.{3})$/.test(last.text.trim()))) return undefined;
  const gone = removed.filter(isCode).length - added.filter((line) => line !== last && isCode(line)).length;
  return gone > 0 && !isCommentedOut(last, removed) ? last : undefined;
}

function isCommentedOut(comment: Line, removed: readonly Line[]): boolean {
  return removed.some(({ text }) => wordsOf(text).length > 0 && comment.text.includes(text.trim()));
}

/**
 * In a hunk that loses code: a short comment such as `# other initialization`, or any comment with a blank line below
 * it.
 */
function labelInPlaceOfCode({ removed, added }: Hunk<BlockLine>, block: readonly BlockLine[]): BlockLine | undefined {
  const heads = new Set(added.map(headOf));
  if (removed.filter(isCode).every((line) => heads.has(headOf(line)))) return undefined;
  return added.filter(isComment).find((line) => {
    const words = wordsOf(line.text.toLowerCase());
    const isLabel = words.length <= LABEL_WORDS_MAX && words.some((word) => HINT.test(word));
    return isLabel || (!isCommentedOut(line, removed) && block[block.indexOf(line) + 1]?.kind === "blank");
  });
}

/** JSX puts its comments in braces, which the lexer takes for code. */
function isComment({ kind, text }: Line): boolean {
  return kind === "comment" ? COMMENTED.test(text) : kind === "code" && /^\s*\{\/\*.*\*\/\}\s*$/.test(text);
}

function isCode(line: Line): boolean {
  return line.kind === "code" && !isComment(line);
}

/** The runs of lines between placeholders, without blank lines at their ends. */
export function segmentsOf(block: readonly BlockLine[]): Line[][] {
  const segments: Line[][] = [[]];
  for (const line of block) {
    if (line.isPlaceholder) segments.push([]);
    else segments.at(-1)?.push(line);
  }
  return segments
    .map((lines) => lines.slice(lines.findIndex(isNonBlank), lines.findLastIndex(isNonBlank) + 1))
    .filter((lines) => lines.some(isNonBlank));
}

export function hasPlaceholder(block: readonly BlockLine[]): boolean {
  return block.some(({ isPlaceholder }) => isPlaceholder);
}
