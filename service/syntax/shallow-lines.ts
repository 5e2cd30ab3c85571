// Finds the lines that are indented no further than a given depth, without reading the thousands between them. The least
// depth is kept with each node of the rope, and an edit replaces only a few nodes.
import type { Text } from "@codemirror/state";

const leastDepths = new WeakMap<Text, number>();

/** A blank line counts as infinitely deep. */
export function depthOf(line: string): number {
  const depth = line.search(/\S/);
  return depth < 0 ? Infinity : depth;
}

export function leastDepthIn(node: Text): number {
  const least = leastDepths.get(node) ?? Math.min(...(node.children?.map(leastDepthIn) ?? node.toJSON().map(depthOf)));
  leastDepths.set(node, least);
  return least;
}

/** The lines from `first` on, downward or upward. Their numbers count from 0. */
export function* shallowLines(
  node: Text,
  depth: number,
  first: number,
  step: 1 | -1,
  top: number = 0,
): Generator<number> {
  const bottom = top + node.lines - 1;
  if ((step > 0 ? bottom < first : top > first) || leastDepthIn(node) > depth) return;
  if (node.children) {
    let edge = step > 0 ? top : bottom + 1;
    for (const child of step > 0 ? node.children : node.children.toReversed()) {
      const next = edge + step * child.lines;
      yield* shallowLines(child, depth, first, step, Math.min(edge, next));
      edge = next;
    }
    return;
  }
  const lines = node.toJSON();
  const start = step > 0 ? Math.max(top, first) : Math.min(bottom, first);
  for (let line = start; top <= line && line <= bottom; line += step)
    if (depthOf(lines[line - top] ?? "") <= depth) yield line;
}
