// A pattern knows only tokens. A place that it matches must also stand as the examples did.
import type { Text } from "@codemirror/state";
import { Lexer, literalOf } from "../../syntax/lexer";
import { nestingAbove } from "../../syntax/nesting-above";
import type { Notation } from "../../syntax/notations/pairs";
import { depthOf } from "../../syntax/shallow-lines";
import { type Change, extentOf, isWord } from "../changes";
import type { Example } from "./example";

/** How far a statement's neighbour is looked for, past blank lines. */
const NEIGHBOUR_LINES = 5;

/** Returns a test of whether these changes to `text` would be in such a place. */
export function likeSurroundings(
  examples: readonly Example[],
  text: Text,
  notation: Notation,
): (changes: readonly Change[]) => boolean {
  const literals = new Set(examples.map(({ edit, at }) => literalAt(edit.before, at, notation)));
  const areOfNoMember = examples.every(({ edit, at }) => !isMemberAt(edit.before, at));
  // As `export` is put before a file's own declarations, and not before a function's.
  const areBeforeTopLevel = examples.every(
    ({ edit, at, changes }) => edit.before.lineAt(at).from === at && changes[0]?.removed.length === 0,
  );
  return (changes) => {
    const { from } = extentOf(changes);
    return (
      literals.has(literalAt(text, from, notation)) &&
      !(areOfNoMember && isMemberAt(text, from)) &&
      !(areBeforeTopLevel && text.lineAt(from).from !== from) &&
      !changes.some((change) => emptiesBody(change, text))
    );
  };
}

function literalAt(text: Text, at: number, notation: Notation): ReturnType<typeof literalOf> {
  const { number, from } = text.lineAt(at);
  const lexer = new Lexer(notation, nestingAbove(text, number - 1, notation));
  return literalOf(lexer.read(text.sliceString(from, at), 0).nesting);
}

function isMemberAt(text: Text, at: number): boolean {
  return /(?:^|[^.])\.$/.test(text.sliceString(Math.max(0, at - 2), at)) && isWord(text.sliceString(at, at + 1));
}

/** Whether it deletes all that a block without braces holds, so that the next statement would take its place. */
function emptiesBody({ from, to, insert }: Change, text: Text): boolean {
  const [first, next] = [text.lineAt(from), text.lineAt(to)];
  if (insert !== "" || first.from !== from || next.from !== to) return false;
  const hasCode = (line: string): boolean => !/^\s*(?:$|#|\/\/)/.test(line);
  const above = [...text.iterLines(Math.max(1, first.number - NEIGHBOUR_LINES), first.number)].findLast(hasCode) ?? "";
  const below = [...text.iterLines(next.number, Math.min(text.lines + 1, next.number + NEIGHBOUR_LINES))].find(hasCode);
  const depth = depthOf(first.text);
  const isOnlyLine = depthOf(above) < depth && (below === undefined || depthOf(below) < depth);
  return isOnlyLine && /(?:[):]|\belse)\s*$/.test(above);
}
