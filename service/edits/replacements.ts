// Blocks that give the old text as well as the new: the form that the model is asked for, and unified diffs.
import { baseOf, indentOf, reindentFor } from "./indentation";
import { overlaps } from "./outline";
import { hasPlaceholder, withPlaceholders } from "./placeholders";
import { Refusal } from "./refusal";
import { nonBlankLines, isNonBlank, type LineRange, placesOf, SourceText, textsOf } from "./source-text";

export interface Replacement {
  old: string;
  fresh: string;
  /** Whether `old` may be just a part of a line. In a unified diff it cannot be. */
  mayBeWithinLine: boolean;
}

const MARKED = /^<{5,9} ?(?:OLD|SEARCH|ORIGINAL) *\n([^]*?)^>{5,9} ?(?:NEW|REPLACE|UPDATED) *$/gm;
const DIVIDER = /^={5,9} *\n/gm;
const OPENING_MARK = /^<{5,9} ?(?:OLD|SEARCH|ORIGINAL) *$/gm;
const HUNK_HEADER = /^@@.*\n/m;
const FILE_HEADER = /^(?:diff --git .*\n(?:(?!--- ).*\n){0,4})?--- .*\n\+\+\+ .*\n/m;
/** Scripts with no case mostly have no spaces either, so a word of theirs may end anywhere. */
const INSIDE_WORD = /(?<=[\p{Cased}\p{N}_$])[\p{Cased}\p{N}_$]|(?<=\d)\.\d|(?<=\d\.)\d/uy;

/** Undefined if the block is just code. */
export function replacementsIn(code: string, file: SourceText, isDiff: boolean): Replacement[] | undefined {
  const marks = code.match(OPENING_MARK)?.length ?? 0;
  if (marks > 0) {
    const found = Array.from(code.matchAll(MARKED), ([, both = ""]) => divided(both, file) ?? []).flat();
    if (found.length < marks) throw new Refusal("one of its changes has old text and no end");
    return found;
  }
  if (!isDiff && !(/^(?:diff --git|--- |@@)/.test(code) && HUNK_HEADER.test(code))) return undefined;
  const [, ...files] = code.split(FILE_HEADER);
  if (files.length > 1) throw new Refusal("it is a diff of several files");
  const hunks = (files[0] ?? code).split(HUNK_HEADER).filter((hunk) => /^[-+]/m.test(hunk));
  const side = (hunk: string, other: string): string =>
    hunk
      .split("\n")
      .filter((line) => !line.startsWith(other) && !line.startsWith("\\"))
      .map((line) => line.replace(/^[-+ ]/, ""))
      .join("\n");
  return hunks.map((hunk) => ({ old: side(hunk, "+"), fresh: side(hunk, "-"), mayBeWithinLine: false }));
}

/**
 * Splits at the `=======` between old and new text. A heading's underline and a merge conflict look the same, so the
 * old text is taken to go on for as long as the file has it.
 */
function divided(both: string, file: SourceText): Replacement | undefined {
  const dividers = Array.from(both.matchAll(DIVIDER));
  const divider = dividers.find((_, at) => {
    const next = dividers[at + 1];
    return !next || placesIn(file, both.slice(0, next.index)).length === 0;
  });
  if (!divider) return undefined;
  const old = both.slice(0, divider.index);
  const fresh = both.slice(divider.index + divider[0].length);
  return { old, fresh, mayBeWithinLine: true };
}

/** Where the file has all the lines of `text`, but for indentation and blank lines. */
function placesIn(file: SourceText, text: string): LineRange[] {
  const filled = nonBlankLines(file.lines);
  const wanted = text.split("\n").flatMap((line) => line.trim() || []);
  return placesOf(
    wanted,
    filled.map((line) => line.text.trim()),
  ).map((at) => ({
    from: filled[at]?.number ?? 0,
    to: (filled[at + wanted.length - 1]?.number ?? 0) + 1,
  }));
}

/** Each old text must be in the file once, or once in the selection. Only its indentation may differ. */
export function replaceExactly(start: SourceText, replacements: readonly Replacement[], selection?: LineRange): string {
  return replacements.reduce((file, each) => new SourceText(replaceOne(file, each, selection), file.language), start)
    .text;
}

function replaceOne(file: SourceText, { old, fresh, mayBeWithinLine }: Replacement, selection?: LineRange): string {
  const oldLines = new SourceText(old, file.language).lines;
  const freshLines = withPlaceholders(fresh.replace(/\n$/, ""), file);
  if (hasPlaceholder(freshLines)) throw new Refusal("its new text leaves code out");
  if (!oldLines.some(isNonBlank)) return file.text.trim() === "" ? fresh : `${file.text.replace(/\n?$/, "\n")}${fresh}`;

  const places = placesIn(file, old);
  const narrowed = [
    places,
    places.filter((place) => overlaps(place, selection)),
    places.filter(({ from }) => file.line(from).text === oldLines.find(isNonBlank)?.text),
  ];
  const [place] = narrowed.find(({ length }) => length === 1) ?? [];
  if (!place) {
    const isPartOfLine = mayBeWithinLine && places.length === 0 && !old.trim().includes("\n");
    const around = isPartOfLine ? splitAtWords(file.text, old.trim()) : [];
    if (around.length === 2) return around.join(fresh.trim());
    const isRepeated = places.length > 0 || around.length > 2;
    throw new Refusal(isRepeated ? "its old text is in the file more than once" : "its old text is not in the file");
  }
  // Blank lines at the ends of both texts are context, and the file has them.
  const blanksAt = (lines: readonly { text: string }[]): number => Math.max(0, lines.findIndex(isNonBlank));
  const leading = blanksAt(oldLines);
  const trailing = blanksAt(oldLines.toReversed()) - Number(old.endsWith("\n"));
  const kept = freshLines.slice(
    Math.min(leading, blanksAt(freshLines)),
    freshLines.length - Math.min(trailing, blanksAt(freshLines.toReversed())),
  );
  const reindent = reindentFor([...oldLines, ...freshLines], file);
  const had = oldLines.filter(isNonBlank);
  const has = file.slice(place).filter(isNonBlank);
  const isVerbatim =
    had.every(({ text }, index) => text === has[index]?.text) && had.some((line) => indentOf(line) !== "");
  const lines = isVerbatim ? textsOf(kept) : reindent(kept, baseOf(oldLines), baseOf(has));
  return file.with([file.replacing(place, kept.some(isNonBlank) ? lines : [])]) ?? file.text;
}

/** Splits `text` at each place where `words` stand as whole words, so `port: 80` is not found in `port: 8080`. */
function splitAtWords(text: string, words: string): string[] {
  const isBetweenWords = (offset: number): boolean => {
    INSIDE_WORD.lastIndex = offset;
    return !INSIDE_WORD.test(text);
  };
  const parts: string[] = [];
  let start = 0;
  for (let at = text.indexOf(words); at >= 0; at = text.indexOf(words, Math.max(start, at + 1))) {
    if (!isBetweenWords(at) || !isBetweenWords(at + words.length)) continue;
    parts.push(text.slice(start, at));
    start = at + words.length;
  }
  return [...parts, text.slice(start)];
}
