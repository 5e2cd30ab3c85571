// What is never offered, whoever proposes it.
import type { Text } from "@codemirror/state";
import type { Node } from "@vscode/tree-sitter-wasm";
import { MASK } from "../protocol/privacy";
import { countMisaligned } from "../syntax/alignment";
import { type Fault, faultsAmong, newFaults } from "../syntax/faults";
import { faultsBelow } from "../syntax/faults-below";
import { isSameNesting, Lexer, type Mark, type Nesting } from "../syntax/lexer";
import { nestingAbove } from "../syntax/nesting-above";
import { parsedTextAround } from "../syntax/parsed-text";
import { errorsUnder, type Span } from "../syntax/parsers";
import { STATEMENT_PARSE_MS, Statements } from "../syntax/statements";
import {
  type Change,
  changedText,
  extentOf,
  textIn,
  touches,
  wholeLines,
  wholeWords,
  withNeighbours,
  withoutSpace,
} from "./changes";
import { type Edit, joinedByLine, linesOf, regionsOf, spanAfter } from "./history";
import type { Moment, Offer } from "./offer";
import { countStrayKeywords, holdsBoundKeyword } from "./stray-keywords";

/** Going back on something older is more likely a correction. */
const UNDOABLE_EDITS = 4;
/** A shorter line, such as `return nil`, may come back by chance. */
const TELLING_LINE_CHARACTERS = 12;

export type Objection = "white-space" | "mask" | "undoes" | "unpaired" | "unparsed";

export function objectionTo({ source, changes }: Offer, moment: Moment): Objection | undefined {
  const { text } = moment.document;
  const lines = wholeLines(text, extentOf(changes));
  const [old, fresh] = [textIn(text, lines), changedText(text, changes, lines)];
  const rows = { from: text.lineAt(lines.from).number - 1, to: text.lineAt(lines.to).number - 1 };
  if (withoutSpace(old) === withoutSpace(fresh)) return "white-space";
  if (fresh.split(MASK).length > old.split(MASK).length) return "mask";
  if (breaksPairs(old, fresh, rows, moment)) return "unpaired";
  // These two only do again what the user has done, and must stay quick in a long file.
  if (source === "rename") return undefined;
  if (source === "repeat") return breaksStatement(old, fresh, lines, moment) ? "unparsed" : undefined;
  const recent = joinedByLine(moment.edits.slice(-4 * UNDOABLE_EDITS)).slice(-UNDOABLE_EDITS);
  if (changes.some((change) => undoes(change, recent, text)) || restoresLine(old, fresh, recent)) return "undoes";
  return breaksTree(old, fresh, rows, moment) ? "unparsed" : undefined;
}

/** Whether a change takes out what a recent edit put in, or puts back what that took out. */
function undoes(change: Change, edits: readonly Edit[], text: Text): boolean {
  const inserted = withoutSpace(change.insert);
  if (inserted === withoutSpace(textIn(text, change))) return false;
  return edits.some((edit, index) =>
    regionsOf(edit).some(({ old, fresh }) => {
      const typed = spanAfter(edits.slice(index + 1), wholeWords(edit.after, fresh));
      if (change.from < typed.to && typed.from < change.to)
        return withoutSpace(textIn(edit.before, wholeWords(edit.before, old))).includes(inserted);
      // A diff may place the same text anywhere in a run of like text, and then reads it from another start.
      const deleted = withoutSpace(textIn(edit.before, old));
      const isNear = fresh.from === fresh.to && touches(change, withNeighbours(text, typed));
      return isNear && inserted.length === deleted.length && (deleted + deleted).includes(inserted) && inserted !== "";
    }),
  );
}

/** Whether `fresh` brings back a line as it was before the user rewrote it. A line that was cut may well be wanted elsewhere. */
function restoresLine(old: string, fresh: string, edits: readonly Edit[]): boolean {
  const keysOf = (lines: string): string[] => lines.split("\n").map(withoutSpace);
  const added = keysOf(fresh).filter((line) => line.length >= TELLING_LINE_CHARACTERS && !keysOf(old).includes(line));
  return edits.some((edit) => {
    const lines = linesOf(edit);
    const [was, is] = [keysOf(textIn(edit.before, lines.old)), keysOf(textIn(edit.after, lines.fresh))];
    const isRewrite = is.some((line) => line !== "" && !was.includes(line));
    return isRewrite && added.some((line) => was.includes(line) && !is.includes(line));
  });
}

interface Rows {
  from: number;
  to: number;
}

function breaksPairs(old: string, fresh: string, rows: Rows, { document: { text }, syntax }: Moment): boolean {
  const { notation } = syntax.language;
  const above = nestingAbove(text, rows.from, notation);
  const read = (lines: string): { faults: Fault[]; nesting: Nesting } => {
    const marks: Mark[] = [];
    const { nesting } = new Lexer(notation, above, marks).read(`${lines}\n`, 0);
    return { faults: faultsAmong(marks), nesting };
  };
  const [was, now] = [read(old), read(fresh)];
  if (isSameNesting(was.nesting, now.nesting)) return newFaults(was.faults, now.faults).length > 0;
  // An edit may leave other things open only if that mends something.
  const all = ({ faults, nesting }: typeof was): Fault[] => [
    ...faults,
    ...faultsBelow(text, rows.to, notation, nesting).faults,
  ];
  const [before, after] = [all(was), all(now)];
  return after.length >= before.length || newFaults(before, after).length > 0;
}

/** The lines are parsed with no more than their own statement. */
function breaksStatement(old: string, fresh: string, lines: Span, moment: Moment): boolean {
  const { text } = moment.document;
  const { parser, language } = moment.syntax;
  if (!parser || language.notParsed?.test(fresh)) return false;
  const pieces = new Statements(text, language.notation).around(lines.from, text);
  const within = (from: number, to: number): string =>
    pieces
      .filter((piece) => piece.from <= to && from <= piece.to)
      .map((piece) => text.sliceString(Math.max(from, piece.from), Math.min(to, piece.to)))
      .join("\n");
  const [above, below] = [within(0, lines.from), within(lines.to, text.length)];
  const errorsWith = (middle: string): number =>
    parser.read(`${above}${middle}${below}\n`, errorCounter(old, fresh, moment), STATEMENT_PARSE_MS) ?? 0;
  const errors = errorsWith(fresh);
  return errors > 0 && errors > errorsWith(old);
}

function breaksTree(old: string, fresh: string, rows: Rows, moment: Moment): boolean {
  const { text } = moment.document;
  const { parser, language } = moment.syntax;
  if (!parser || language.notParsed?.test(fresh)) return false;
  const { above, below } = parsedTextAround(text, rows.from, rows.to);
  const from = above.split("\n").length - 1;
  const countErrors = errorCounter(old, fresh, moment);
  const faultsWith = (lines: string): number =>
    parser.readForKey(`${above}${lines}${below}\n`, (root) => {
      const own = { from, to: from + lines.split("\n").length - 1 };
      return countErrors(root) + (language.grammar === "python" ? countMisaligned(root, own) : 0);
    }) ?? 0;
  return faultsWith(fresh) > faultsWith(old);
}

/** Placing every keyword of a long text is slow, so that is done only for an edit whose lines have one. */
function errorCounter(old: string, fresh: string, { document, syntax }: Moment): (root: Node) => number {
  const grammar = [old, fresh].some(holdsBoundKeyword) ? syntax.language.grammar : undefined;
  return (root) => errorsUnder(root).length + (grammar ? countStrayKeywords(root, grammar, document.uri) : 0);
}
