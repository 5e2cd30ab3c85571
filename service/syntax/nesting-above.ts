import type { Text } from "@codemirror/state";
import { isSameNesting, Lexer, type Nesting } from "./lexer";
import type { Notation } from "./notations/pairs";

/** Reading this much for the first time takes about as long as a key's step on a CPU. */
const READ_CHARACTERS_MAX = 500_000;

/** An edit keeps most of a rope's nodes, so a key reads little more than its own lines again. */
const known = new WeakMap<Text, { notation: Notation; atStart: Nesting; atEnd: Nesting }>();

/** What is open at the start of a line, counted from 0. Offsets in the result mean nothing. */
export function nestingAbove(text: Text, line: number, notation: Notation): Nesting {
  const lexer = new Lexer(notation);
  const firstLine = text.lineAt(Math.max(0, text.line(line + 1).from - READ_CHARACTERS_MAX)).number - 1;

  const read = (node: Text, from: number, to: number): void => {
    const atStart = lexer.nesting;
    const isWhole = from <= 0 && to >= node.lines;
    const earlier = known.get(node);
    if (isWhole && earlier?.notation === notation && isSameNesting(earlier.atStart, atStart)) {
      lexer.nesting = earlier.atEnd;
      return;
    }
    let start = 0;
    for (const child of node.children ?? []) {
      if (start < to && start + child.lines > from) read(child, from - start, to - start);
      start += child.lines;
    }
    if (!node.children) for (const each of node.toJSON().slice(Math.max(0, from), to)) lexer.readLine(each, -Infinity);
    if (isWhole) known.set(node, { notation, atStart, atEnd: lexer.nesting });
  };
  read(text, firstLine, line);
  return lexer.nesting;
}
