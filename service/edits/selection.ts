// Answers that take the place of the text that the question was about.
import { hunksBetween, likenessOf } from "./hunks";
import { baseOf, indentOf, type Reindent } from "./indentation";
import type { BlockLine } from "./placeholders";
import {
  areDistinctive,
  nonBlankLines,
  isNonBlank,
  keyOf,
  type Line,
  type LineRange,
  placesOf,
  type SourceText,
  type Splice,
  wordsOf,
} from "./source-text";

/** Asked to fix one thing in a longer selection, a model seldom writes all of it out again. */
const SHORT_SELECTION_LINES = 12;

/** The whole lines that hold `text` now: where it was, or else in its only other place. */
export function findSelection(file: SourceText, text: string, line: number): LineRange | undefined {
  const wanted = text.replace(/\n$/, "");
  const here = file.text.indexOf(wanted, file.startOf(line));
  const isUnmoved = line < file.lines.length && here >= 0 && here <= file.endOf(line);
  const start = isUnmoved ? here : file.text.indexOf(wanted);
  if (start < 0 || (!isUnmoved && file.text.includes(wanted, start + 1))) return undefined;
  const from = file.text.slice(0, start).split("\n").length - 1;
  return { from, to: from + wanted.split("\n").length };
}

/** Puts the block in the selection's place. If it also repeats lines next to the selection, it replaces those too. */
export function replaceSelection(
  block: readonly BlockLine[],
  file: SourceText,
  selection: LineRange,
  reindent: Reindent,
): Splice {
  const selected = nonBlankLines(file.lines, selection);
  const keys = block.filter(isNonBlank).map(keyOf);
  const inner = { from: selected[0]?.number ?? selection.from, to: (selected.at(-1)?.number ?? selection.to - 1) + 1 };
  const above = nonBlankLines(file.lines, { from: Math.max(0, inner.from - 2 * block.length), to: inner.from });
  const below = nonBlankLines(file.lines, { from: inner.to, to: inner.to + 2 * block.length });

  // A line that the selection itself starts or ends with is its own, and no repeat.
  const repeated = (run: readonly Line[], at: number, own?: Line): boolean =>
    placesOf(run.map(keyOf), keys, at)[0] === at &&
    (areDistinctive(run) || !run.some((line) => own && keyOf(line) === keyOf(own)));
  const first = above.find(
    (_, index) =>
      repeated(above.slice(index), 0, selected[0]) && above.slice(index).some(({ text }) => wordsOf(text).length > 0),
  );
  const last = below.findLast((_, index) => {
    const run = below.slice(0, index + 1);
    const isOwnCloser = !first && !run.some(({ text }) => wordsOf(text).length > 0);
    return (
      !isOwnCloser &&
      index < keys.length &&
      repeated(run, keys.length - run.length, first ? undefined : selected.at(-1))
    );
  });
  const range = { from: first?.number ?? inner.from, to: last ? last.number + 1 : inner.to };

  const old = file.slice(range);
  const oldStart = old.find(isNonBlank);
  const start = block.find(isNonBlank);
  // A selection may begin deeper than it ends.
  const startsAlike = oldStart && start && keyOf(oldStart) === keyOf(start) && indentOf(start) !== baseOf(block);
  const lines = startsAlike
    ? reindent(block, indentOf(start), indentOf(oldStart))
    : reindent(block, baseOf(block), baseOf(old));
  return file.replacing(range, block.some(isNonBlank) ? lines : []);
}

/**
 * Whether the block covers only a part of the selection. Models often answer a fix with just the lines that they
 * changed.
 */
export function isPartOf(block: readonly Line[], selected: readonly Line[]): boolean {
  const codeOf = (lines: readonly Line[]): Line[] =>
    lines.filter(({ kind, text }) => kind === "code" && !/^\s*(?:@|#\[)/.test(text));
  const old = codeOf(selected);
  const fresh = codeOf(block);
  if (old.length > SHORT_SELECTION_LINES && fresh.length < old.length / 2) return true;
  const hunks = hunksBetween(old, fresh);
  const lostAtEdges = hunks.reduce(
    (sum, { before, after, removed, added }) =>
      sum + (before && after ? 0 : Math.max(0, removed.length - added.length)),
    0,
  );
  // With nothing else changed, dropping a line is the fix.
  if (hunks.every(({ added }) => added.length === 0)) return lostAtEdges > Math.max(1, fresh.length);
  const isVersion = (line: Line): boolean => old.some((other) => likenessOf(line, other) >= 0.6);
  return lostAtEdges > 0 && fresh.slice(0, SHORT_SELECTION_LINES).some(isVersion);
}
