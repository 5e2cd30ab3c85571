// Models often show a changed definition with a few lines of its neighbours, which keep the block from parsing.
import type { TreeParser } from "../syntax/parsers";
import { type BlockOutline, outlineOfBlock } from "./block-outline";
import type { BlockLine } from "./placeholders";
import { type PlacedItem, placeBlock, type TargetFile } from "./placement";
import { nonBlankLines, keyOf, type Line } from "./source-text";

const CONTEXT_LINES_MAX = 4;

/**
 * Strips a few lines from each end of the block until the rest parses. It places the definitions that are left, if the
 * file has those same lines just above and below its own versions of them.
 */
export function placeBetweenContext(
  block: readonly BlockLine[],
  target: TargetFile,
  parser: TreeParser,
): { outline: BlockOutline; placed: PlacedItem[] } | undefined {
  const { file } = target;
  const filled = nonBlankLines(block);
  const known = new Set(file.lines.map(keyOf));
  const countKnown = (lines: readonly Line[]): number =>
    Math.min(
      CONTEXT_LINES_MAX,
      lines.findIndex((line) => !known.has(keyOf(line))),
    );
  const areSame = (some: readonly Line[], others: readonly Line[]): boolean =>
    some.every((line, index) => keyOf(line) === keyOf(others[index] ?? { text: "" }));
  // A last line that only stops sooner than one of the file's has been cut off.
  const end = keyOf(filled.at(-1) ?? { text: "" });
  if (!known.has(end) && [...known].some((key) => key.startsWith(end))) return undefined;

  for (let above = 0; above <= countKnown(filled); above++) {
    for (let below = Number(above === 0); below <= countKnown(filled.toReversed()); below++) {
      const inner = block.slice(filled[above]?.number, (filled.at(-1 - below)?.number ?? 0) + 1);
      const outline = outlineOfBlock(inner, file, parser);
      const placed = outline && placeBlock(outline, target);
      const first = placed?.[0];
      const last = placed?.at(-1);
      if (!placed || !first?.old || !last?.old) continue;
      const top = first.fresh.comments.from < first.fresh.lines.from ? first.old.comments.from : first.old.lines.from;
      const upward = nonBlankLines(file.lines, { from: Math.max(0, top - block.length), to: top }).reverse();
      const downward = nonBlankLines(file.lines, { from: last.old.lines.to, to: last.old.lines.to + block.length });
      if (areSame(filled.slice(0, above).reverse(), upward) && areSame(filled.slice(filled.length - below), downward)) {
        return { outline, placed };
      }
    }
  }
  return undefined;
}
