// The last resort: a model merges the block into a region of the file. Its answer is trusted only to show where the
// block's lines go, and is refused if it changes or drops anything else.
import { type Hunk, hunksBetween, likenessOf } from "./hunks";
import { baseOf, indentOf, shift } from "./indentation";
import { extentOf, type Outline } from "./outline";
import { type BlockLine, segmentsOf } from "./placeholders";
import { Refusal } from "./refusal";
import {
  areDistinctive,
  nonBlankLines,
  headOf,
  isNonBlank,
  keyOf,
  type Line,
  type LineRange,
  placesOf,
  SourceText,
  textsOf,
  wordsOf,
} from "./source-text";

/** With the block and the answer, this fits a context of 8,192 tokens. */
export const REGION_LINES_MAX = 200;
const CONTEXT_LINES = 8;
/** A file this short is quicker to rewrite than a wrong guess at the place is to undo. */
const SHORT_FILE_LINES = 60;
const DEFINES = /\b(?:def|defp|fn|fun|func|function|sub|class|struct|interface|object) +([\p{L}_]\w*)/u;

/** The lines around those that the block repeats or edits. */
export function regionFor(
  block: readonly BlockLine[],
  file: SourceText,
  outline?: Outline,
  selection?: LineRange,
): LineRange {
  const whole = { from: 0, to: file.lines.length };
  const own = segmentsOf(block)
    .flat()
    .filter(({ text }) => wordsOf(text).length > 0);
  const anchorsIn = (range: LineRange | undefined, nameOf: (line: Line) => string): number[] => {
    const numbers = new Map<string, number[]>(own.map((line) => [nameOf(line), []]));
    for (const line of range ? nonBlankLines(file.lines, range) : []) numbers.get(nameOf(line))?.push(line.number);
    return [...numbers].flatMap(([name, found]) => (found.length === 1 && wordsOf(name).length > 0 ? found : []));
  };
  const searches = [
    anchorsIn(selection, keyOf),
    anchorsIn(whole, keyOf),
    anchorsIn(selection, headOf),
    anchorsIn(whole, headOf),
  ];
  const anchors = searches.find(({ length }) => length > 0)?.sort((a, b) => a - b) ?? [];
  const first = anchors[0] ?? selection?.from;
  const last = anchors.at(-1) ?? (selection && selection.to - 1);
  if (first === undefined || last === undefined || (whole.to <= SHORT_FILE_LINES && !selection)) {
    if (whole.to <= REGION_LINES_MAX) return whole;
    throw new Refusal("nothing in it shows where it goes");
  }
  const margin = CONTEXT_LINES + (anchors.length > 0 ? own.length - anchors.length : 0);
  const near = { from: Math.max(0, first - margin), to: Math.min(whole.to, last + 1 + margin) };
  // Whole definitions at both ends, so that the model sees no half statement.
  const around = (line: number): LineRange | undefined =>
    outline?.all.map(extentOf).find(({ from, to }) => from <= line && line < to && to - from <= SHORT_FILE_LINES);
  return { from: around(near.from)?.from ?? near.from, to: around(near.to - 1)?.to ?? near.to };
}

export interface Merge {
  block: readonly BlockLine[];
  old: readonly Line[];
  file: SourceText;
  /** A fix may change any part of a line, even the name that it starts with. */
  isFix: boolean;
}

/**
 * The region's new lines. The answer must be the old lines with each part of the block put in, and may drop only lines
 * that the block shows to have gone.
 */
export function checkedRewrite(answer: string, { block, old, file, isFix }: Merge): string[] {
  const given = new SourceText(answer, file.language).lines;
  const lines = new SourceText(shift(given, baseOf(given), baseOf(old)).join("\n"), file.language).lines;
  const was = nonBlankLines(old);
  const now = nonBlankLines(lines);
  const wasKeys = was.map(keyOf);
  const nowKeys = now.map(keyOf);
  const { segments, starts } = locate(
    segmentsOf(block).map((segment) => segment.filter(isNonBlank)),
    nowKeys,
    new Set(wasKeys),
  );

  // Between the segments the answer must copy the old text. What it skips there is what the segments replace.
  const result: string[] = [];
  let wasAt = 0;
  let nowAt = 0;
  let shown: BlockLine[] = [];
  /** Takes the answer's non-blank lines from `from` up to `to`, with the blank lines before and among them. */
  const copy = (from: number, to: number): void => {
    const start = from > 0 ? (now[from - 1]?.number ?? 0) + 1 : (now[0]?.number ?? 0);
    const end = (now[to - 1]?.number ?? -1) + 1;
    result.push(...textsOf(lines.slice(start, end)));
  };
  for (const [index, end] of [...starts, now.length].entries()) {
    const gap = nowKeys.slice(nowAt, end);
    const isLast = index === starts.length;
    if (gap.length > 0 || isLast || index === 0) {
      const at = index === 0 ? 0 : isLast ? was.length - gap.length : likeliestPlace(gap, wasKeys, wasAt, shown);
      if (at < wasAt || !gap.every((key, offset) => wasKeys[at + offset] === key)) {
        throw new Refusal("the model changed other lines when asked to merge it");
      }
      checkLosses(was.slice(wasAt, at), shown, was, isFix);
      const copied = was.slice(at, at + gap.length);
      const written = now.slice(nowAt, end);
      checkIndentation(copied, written, { isAtEdge: index === 0 || isLast });
      const isUnchanged = copied.every((line, offset) => line.text.trimEnd() === written[offset]?.text.trimEnd());
      if (isUnchanged && copied[0]) {
        // The file's own lines are used, so that their blank lines and trailing space stay as they were.
        copy(nowAt, nowAt + 1);
        result.splice(-1, 1, ...textsOf(old.slice(copied[0].number, (copied.at(-1)?.number ?? 0) + 1)));
      } else if (gap.length > 0) {
        copy(nowAt, end);
      }
      wasAt = at + gap.length;
      shown = [];
    } else {
      shown.push({ text: "...", kind: "comment", isPlaceholder: true });
    }
    const segment = segments[index] ?? [];
    shown.push(...segment);
    if (segment.length > 0) copy(end, end + segment.length);
    nowAt = end + segment.length;
  }
  const blanks = (side: readonly Line[]): string[] => textsOf(side.slice(0, Math.max(0, side.findIndex(isNonBlank))));
  return [...blanks(old), ...result, ...blanks(old.toReversed())];
}

/**
 * Old lines between two segments may all move by one amount, as when the block wraps them. Those at an edge may not
 * move.
 */
function checkIndentation(old: readonly Line[], written: readonly Line[], { isAtEdge }: { isAtEdge: boolean }): void {
  const moves = new Set<number>();
  for (const [index, line] of old.entries()) {
    if (line.kind !== "string") moves.add(indentOf(written[index] ?? line).length - indentOf(line).length);
  }
  if (moves.size > 1 || (isAtEdge && moves.size === 1 && !moves.has(0))) {
    throw new Refusal("the model changed the indentation of other lines when asked to merge it");
  }
}

/** Where the answer has each segment. One may come in two parts, such as a list's heading and a new last entry. */
function locate(
  given: Line[][],
  keys: readonly string[],
  oldKeys: ReadonlySet<string>,
): { segments: Line[][]; starts: number[] } {
  const segments = [...given];
  const starts: number[] = [];
  let next = 0;
  for (let index = 0; index < segments.length; index++) {
    const whole = segments[index] ?? [];
    const isOld = (at: number): boolean => oldKeys.has(keyOf(whole[at] ?? { text: "" }));
    const placesOfStart = (length: number): number[] => placesOf(whole.slice(0, length).map(keyOf), keys, next);
    // A segment may be split only next to a line that the file has.
    const mayEndAt = (length: number): boolean => length === whole.length || isOld(length - 1) || isOld(length);
    let { length } = whole;
    while (length > 0 && !(mayEndAt(length) && placesOfStart(length).length > 0)) length--;
    if (length === 0) throw new Refusal("the model left some of it out when asked to merge it");
    if (length < whole.length) segments.splice(index, 1, whole.slice(0, length), whole.slice(length));
    // A last segment such as `}` is not to be taken for an earlier one.
    const isEnd = index > 0 && index === segments.length - 1 && !areDistinctive(whole);
    const start = placesOfStart(length).at(isEnd ? -1 : 0) ?? 0;
    starts.push(start);
    next = start + length;
  }
  return { segments, starts };
}

/** Where `gap` is in the old text: just after the last line of the segment before it, if possible. -1 if nowhere. */
function likeliestPlace(gap: readonly string[], keys: readonly string[], from: number, shown: readonly Line[]): number {
  const places = placesOf(gap, keys, from);
  const last = keyOf(shown.at(-1) ?? { text: "" });
  return places.find((at) => at > from && keys[at - 1] === last) ?? places[0] ?? -1;
}

function checkLosses(
  replaced: readonly Line[],
  shown: readonly BlockLine[],
  region: readonly Line[],
  isFix: boolean,
): void {
  const hunks = hunksBetween(replaced, shown);
  const removed = new Set(hunks.flatMap((hunk) => hunk.removed));
  const hasPlace = areDistinctive(replaced.filter((line) => !removed.has(line)));
  const lost = hunks
    .filter(
      (hunk) =>
        !(hasPlace && isShownToGo(hunk, shown)) &&
        !isEditedInPlace(hunk, region) &&
        !(isFix && isCorrected(hunk, region)),
    )
    .flatMap((hunk) => hunk.removed);
  if (lost.length > 0) {
    throw new Refusal(
      `the model's merge would drop ${lost.length === 1 ? "a line" : `${lost.length} lines`} that the block does not replace`,
    );
  }
}

/** Whether the block shows that lines were deleted: it has both their neighbours, and no placeholder between them. */
function isShownToGo({ removed, added, before, after }: Hunk<BlockLine>, shown: readonly Line[]): boolean {
  if (!before || !after || added.some(({ isPlaceholder }) => isPlaceholder)) return false;
  const words = new Set(shown.flatMap(({ text }) => wordsOf(text)));
  const isDoubtful = ({ text }: Line): boolean => {
    const defined = DEFINES.exec(text)?.[1];
    // The block may have meant the nearer of two like lines.
    return text === before.text || text === after.text || (defined !== undefined && !words.has(defined));
  };
  return removed.length <= 2 * added.length + 3 && !removed.some(isDoubtful);
}

/** Whether each removed line has an edited version in the block, which is more like it than like any other line. */
function isEditedInPlace({ removed, added }: Hunk<BlockLine>, region: readonly Line[]): boolean {
  const unused = new Set(added);
  return removed.every((line) => {
    const head = headOf(line);
    const isCall = line.text.trim().startsWith(`${head}(`) && !DEFINES.test(head);
    // Calls and a list's entries come several alike, so one that differs much is another.
    const mayRepeat = isCall || head.startsWith("- ");
    const likenessMin = head === "return" ? 0 : mayRepeat ? 0.85 : 0.4;
    // A line that only stops sooner has been cut off.
    const version = [...unused].find(
      (other) =>
        headOf(other) === head && !keyOf(line).startsWith(keyOf(other)) && likenessOf(line, other) >= likenessMin,
    );
    const rivals = region.filter(
      (other) => version && headOf(other) === head && likenessOf(other, version) >= likenessOf(line, version),
    );
    return version !== undefined && unused.delete(version) && rivals.length === 1;
  });
}

/** One line is replaced by one that is more like it than like any other. */
function isCorrected({ removed: [line, another], added }: Hunk<BlockLine>, region: readonly Line[]): boolean {
  const isBestFor = (version: Line, own: Line): boolean =>
    likenessOf(own, version) >= 0.7 &&
    region.every((other) => other === own || likenessOf(other, version) < likenessOf(own, version));
  return line !== undefined && !another && added.some((version) => isBestFor(version, line));
}
