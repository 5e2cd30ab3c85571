import { diffArrays } from "diff";
import { isNonBlank, keyOf, type Line } from "./source-text";

/** A diff's time grows with the square of the lines that differ. Beyond this many, texts count as wholly different. */
export const DIFFERENT_LINES_MAX = 1000;

export interface Hunk<Fresh extends Line> {
  removed: Line[];
  added: Fresh[];
  /** The old lines on either side that stay. Absent at an edge. */
  before?: Line;
  after?: Line;
}

/** Where two texts differ, ignoring indentation and blank lines. */
export function hunksBetween<Fresh extends Line>(
  oldLines: readonly Line[],
  freshLines: readonly Fresh[],
): Hunk<Fresh>[] {
  const old = oldLines.filter(isNonBlank);
  const fresh = freshLines.filter(isNonBlank);
  const changes = diffArrays(old.map(keyOf), fresh.map(keyOf), { maxEditLength: DIFFERENT_LINES_MAX });
  if (!changes) return [{ removed: old, added: fresh }];

  const hunks: Hunk<Fresh>[] = [];
  let oldAt = 0;
  let freshAt = 0;
  let open: Hunk<Fresh> | undefined;
  for (const { added, removed, count } of changes) {
    if (added || removed) {
      if (!open) {
        open = { removed: [], added: [], before: old[oldAt - 1] };
        hunks.push(open);
      }
      if (added) open.added = fresh.slice(freshAt, freshAt + count);
      else open.removed = old.slice(oldAt, oldAt + count);
    } else {
      if (open) open.after = old[oldAt];
      open = undefined;
    }
    if (!added) oldAt += count;
    if (!removed) freshAt += count;
  }
  return hunks;
}

/** The share of their words and symbols that two lines have in common, in order. */
export function likenessOf(one: Line, other: Line): number {
  const tokensOf = ({ text }: Line): string[] => text.slice(0, 500).match(/[\p{L}\p{N}_]+|\S/gu) ?? [];
  const a = tokensOf(one);
  const b = tokensOf(other);
  const common = diffArrays(a, b).reduce((sum, { added, removed, count }) => sum + (added || removed ? 0 : count), 0);
  return (2 * common) / (a.length + b.length || 1);
}

/** Whether `fresh` has at least half of `old`'s lines, and so is likely a new version of it. */
export function keepsMostLines(old: readonly Line[], fresh: readonly Line[]): boolean {
  const keys = new Set(fresh.map(keyOf));
  return old.filter((line) => keys.has(keyOf(line))).length >= old.length / 2;
}
