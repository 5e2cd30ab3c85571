// Blocks that keep every line that they touch, and so cannot lose one.
import { indentOf, type Reindent } from "./indentation";
import { type BlockLine, hasPlaceholder, segmentsOf } from "./placeholders";
import {
  areDistinctive,
  filledLines,
  isFilled,
  keyOf,
  type Line,
  type LineRange,
  placesOf,
  type Source,
  type Splice,
  textsOf,
  wordsOf,
} from "./source";

/** The block is the file again, with lines added, moved or punctuated. */
export function holdsWholeFile(block: readonly BlockLine[], file: Source): boolean {
  const bare = ({ text }: Line): string => text.trim().replace(/[,;:]$/, "");
  const counts = new Map<string, number>();
  for (const key of block.map(bare)) counts.set(key, (counts.get(key) ?? 0) + 1);
  const take = (key: string): boolean =>
    (counts.get(key) ?? 0) > 0 && counts.set(key, (counts.get(key) ?? 0) - 1).has(key);
  return !hasPlaceholder(block) && file.lines.filter(isFilled).map(bare).every(take);
}

/** Undefined unless each new line stands between two that are neighbours in `region`, and in only one place. */
export function addBetweenNeighbours(
  block: readonly BlockLine[],
  file: Source,
  region: LineRange,
  reindent: Reindent,
): Splice[] | undefined {
  const old = filledLines(file.lines, region);
  const keys = old.map(keyOf);
  const splices: Splice[] = [];
  for (const segment of segmentsOf(block)) {
    const filled = segment.filter(isFilled);
    const [first] = filled;
    if (!first || placesOf(filled.map(keyOf), keys).length > 0) continue;
    const runs = placesOf([keyOf(first)], keys).flatMap((start) => {
      const kept = keptFrom(old.slice(start, start + 2 * filled.length), filled);
      return kept ? [kept] : [];
    });
    const [run = [], another] = runs;
    const [start, end] = [run[0], run.at(-1)];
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
  const [kept, following] = [old.slice(0, count), new Set(old.slice(count, count + 3).map(keyOf))];
  const endsInContext = count > 1 && keyOf(segment.at(-1) ?? { text: "" }) === keyOf(kept.at(-1) ?? { text: "" });
  const repeatsFollowing = added.some((line) => wordsOf(line.text).length > 0 && following.has(keyOf(line)));
  return endsInContext && !repeatsFollowing && areDistinctive(kept) ? kept : undefined;
}
