// Python's grammar takes statements at any indentation, and Python does not.
import type { Node } from "@vscode/tree-sitter-wasm";

/** How many statements are not level with the one before them, where either touches the rows from `from` to `to`. */
export function countMisaligned(root: Node, { from, to } = { from: 0, to: root.endPosition.row }): number {
  const blocks = root.descendantsOfType("block", { row: from, column: 0 }, { row: to + 1, column: 0 });
  let count = 0;
  for (const block of [root, ...blocks]) {
    let previous: Node | undefined;
    let lastRow = -1;
    for (const statement of block?.namedChildren ?? []) {
      if (!statement || statement.isExtra) continue;
      const { row, column } = statement.startPosition;
      // One that follows a semicolon does not start its line.
      if (row > lastRow) {
        const isNear = previous !== undefined && previous.startPosition.row <= to && statement.endPosition.row >= from;
        if (isNear && previous?.startPosition.column !== column) count++;
        previous = statement;
      }
      lastRow = statement.endPosition.row;
    }
  }
  return count;
}
