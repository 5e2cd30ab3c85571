// Applies blocks that only add lines. These are safe, since every line of the file stays.
import { indentOf, type Reindent } from "./indentation";
import { type BlockLine, hasPlaceholder, segmentsOf } from "./placeholders";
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
  textsOf,
  wordsOf,
} from "./source-text";

/** Whether the block repeats every line of the file, though perhaps moved or with other punctuation at its end. */
export function holdsWholeFile(block: readonly BlockLine[], file: SourceText): boolean {
  const bare = ({ text }: Line): string => text.trim().replace(/[,;:]$/, "");
  const counts = new Map<string, number>();
  for (const key of block.map(bare)) counts.set(key, (counts.get(key) ?? 0) + 1);
  const take = (key: string): boolean => {
    const left = counts.get(key) ?? 0;
    counts.set(key, left - 1);
    return left > 0;
  };
  return !hasPlaceholder(block) && file.lines.filter(isNonBlank).map(bare).every(take);
}

/**
 * Inserts the block's new lines. Undefined unless each is between two lines that are adjacent in just one place of
 * `region`.
 */
export function addBetweenNeighbours(
  block: readonly BlockLine[],
  file: SourceText,
  region: LineRange,
  reindent: Reindent,
): Splice[] | undefined {
  const old = nonBlankLines(file.lines, region);
  const keys = old.map(keyOf);
  const splices: Splice[] = [];
  for (const segment of segmentsOf(block)) {
    const filled = segment.filter(isNonBlank);
    const [first] = filled;
    if (!first || placesOf(filled.map(keyOf), keys).length > 0) continue;
    const runs = placesOf([keyOf(first)], keys).flatMap((start) => {
      const kept = keptFrom(old.slice(start, start + 2 * filled.length), filled);
      return kept ? [kept] : [];
    });
    const [run = [], another] = runs;
    const start = run[0];
    const end = run.at(-1);
    if (!start || !end || another) return undefined;
    const lines = reindent(segment, indentOf(first), indentOf(start));
    // A line that it has moved to another depth is no longer only context.
    const unmoved = new Set(lines.map((text) => text.trimEnd().replace(/,$/, "")));
    if (!textsOf(run).every((text) => unmoved.has(text.trimEnd().replace(/,$/, "")))) return undefined;
    splices.push(file.replacing({ from: start.number, to: end.number + 1 }, lines));
  }
  return splices;
}

/** The start of `old` that `segment` repeats from its first line to its last, with only new lines in between. */
function keptFrom<Old extends Line>(old: readonly Old[], segment: readonly Line[]): Old[] | undefined {
  const added: Line[] = [];
  let count = 0;
  for (const line of segment) {
    if (keyOf(line) === keyOf(old[count] ?? { text: "" })) count++;
    else added.push(line);
  }
  const kept = old.slice(0, count);
  const following = new Set(old.slice(count, count + 3).map(keyOf));
  const endsInContext = count > 1 && keyOf(segment.at(-1) ?? { text: "" }) === keyOf(kept.at(-1) ?? { text: "" });
  const repeatsFollowing = added.some((line) => wordsOf(line.text).length > 0 && following.has(keyOf(line)));
  return endsInContext && !repeatsFollowing && areDistinctive(kept) ? kept : undefined;
}
