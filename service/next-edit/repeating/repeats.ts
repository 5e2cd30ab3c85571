// After two edits of the same shape, the next place of that shape.
import type { Text } from "@codemirror/state";
import { indentationOf } from "../../syntax/indentation";
import type { Span } from "../../syntax/parsers";
import { type Change, extentOf, textIn, tokensOf, touches } from "../changes";
import { type Edit, joinedByLine, regionsOf, spanAfter } from "../history";
import type { Moment, Offers } from "../offer";
import { areAlike, type Example, exampleOf } from "./example";
import { matchAt } from "./pattern";
import { type Shape, shapeOf } from "./shape";
import { likeSurroundings } from "./surroundings";

const EDITS_SEARCHED = 24;
/** A longer line is data or minified code. */
const LINE_CHARACTERS_MAX = 1000;
const LINES_PER_TURN = 50;
/** A match is probably chance if it is further off than this many lines, and than this many times the edits' widest gap. */
const REACH = { lines: 50, gaps: 3 };

export interface Exceptions {
  /** Such an edit is no example. */
  isFollowUp: (edit: Edit) => Generator<undefined, boolean>;
  isDismissed: (changes: readonly Change[]) => boolean;
}

export function* repeatOffers(moment: Moment, { isFollowUp, isDismissed }: Exceptions): Offers {
  const { text } = moment.document;
  const { notation } = moment.syntax.language;
  const edits = joinedByLine(moment.edits.slice(-EDITS_SEARCHED), (one, next) => !areLikeEdits(one, next));
  const examples = likeExamples(edits);
  const [latest, previous] = examples;
  if (!latest || !previous || (yield* isFollowUp(latest.edit)) || (yield* isFollowUp(previous.edit))) return;
  const shape = shapeOf(examples);
  if (!shape || !isLikelyToRecur(examples)) return;

  const done = examples.map(({ edit }) =>
    spanAfter(edits.slice(edits.indexOf(edit) + 1), extentOf(regionsOf(edit).map(({ fresh }) => fresh))),
  );
  const standsAlike = likeSurroundings(examples, text, notation);
  const [here = 0, there = 0] = done.map(({ from }) => from);
  const isUpward = here < there;
  const lineOf = (at: number): number => text.lineAt(at).number;
  const rows = done.map(({ from }) => lineOf(from));
  const gap = Math.max(...rows.slice(1).map((row, index) => Math.abs(row - (rows[index] ?? 0))));
  const furthest = shape.replacesWord ? Infinity : Math.max(REACH.lines, REACH.gaps * gap);
  // Like edits within one line are how a copied line is adapted, and say nothing of other lines.
  const reach = gap === 0 ? 0 : furthest;

  for (const changes of placesOf(shape, text, lineOf(there), isUpward)) {
    const span = changes && extentOf(changes);
    if (!span) yield;
    if (
      !span ||
      (isUpward ? span.from > there : span.from < there) ||
      done.some((each) => each.from < each.to && touches(each, span))
    )
      continue;
    if (!standsAlike(changes) || isMadeAlready(text, changes) || isDismissed(changes)) continue;
    // The user has passed over a place of this shape, so something else decides which ones change.
    if (isUpward ? span.from > here : span.from < here) return;
    if (Math.abs(lineOf(span.from) - lineOf(here)) > reach) return;
    yield { source: "repeat", title: "Repeat the edit", changes };
  }
}

/** The latest edit, and then the earlier ones that are like it. */
function likeExamples(edits: readonly Edit[]): Example[] {
  // With several cursors, the user has chosen every place already.
  const isAtOnePlace = ({ cursors }: Edit): boolean => cursors.length <= 1;
  const [latest, ...earlier] = edits.toReversed().map((edit) => (isAtOnePlace(edit) ? exampleOf(edit) : undefined));
  if (!latest) return [];
  const examples = [latest];
  for (const example of earlier) {
    if (example && areAlike(example, latest) && shapeOf([...examples, example])) examples.push(example);
  }
  return examples;
}

/** A new line belongs to its neighbours less than a word does, and lines are seldom broken up alike. */
function isLikelyToRecur(examples: readonly Example[]): boolean {
  const changes = examples[0]?.changes ?? [];
  if (!changes.some(({ inserted }) => inserted.includes("\n"))) return true;
  return examples.length > 2 && changes.every(({ removed }) => removed.join("").trim() === "");
}

function areLikeEdits(one: Edit, other: Edit): boolean {
  const [first, second] = [one, other].map(exampleOf);
  return !!first && !!second && areAlike(first, second);
}

/** The changes for each match, from a line on to one end of the text. It yields undefined now and then. */
function* placesOf(shape: Shape, text: Text, firstLine: number, isUpward: boolean): Generator<Change[] | undefined> {
  const { pattern, anchor } = shape;
  const tokens = pattern.filter((part) => typeof part === "string");
  const breaksIn = (some: string[]): number => some.filter((token) => token.startsWith("\n")).length;
  const linesAbove = breaksIn(tokens.slice(1, tokens.indexOf(anchor)));
  const linesBelow = breaksIn(tokens.slice(tokens.indexOf(anchor), -1));
  const lines = text.toJSON();

  let tried = 0;
  for (let line = firstLine - 1; line >= 0 && line < lines.length; line += isUpward ? -1 : 1) {
    const start = line - linesAbove;
    if (start < 0 || !lines[line]?.includes(anchor)) continue;
    const searched = `\n${lines.slice(start, line + linesBelow + 1).join("\n")}\n`;
    if (searched.length > LINE_CHARACTERS_MAX) continue;
    const matches = matchesIn(searched, shape, text.line(start + 1).from - 1);
    yield* (
      (isUpward ? matches.reverse() : matches)
        .map((changes) => changes.map((change) => onItsOwnLine(change, text)))
        // The line breaks before the first line and after the last are only imagined.
        .filter((changes) => extentOf(changes).from >= 0 && extentOf(changes).to <= text.length)
    );
    if (++tried % LINES_PER_TURN === 0) yield;
  }
}

function matchesIn(lines: string, { pattern, insertions }: Shape, offset: number): Change[][] {
  const tokens = tokensOf(lines);
  const offsets = [offset];
  for (const token of tokens) offsets.push((offset += token.length));
  const margin = `\n${indentationOf(lines.slice(1))}`;
  return tokens.flatMap((_, start) => {
    const marks = matchAt(pattern, tokens, start)?.map((token) => offsets[token] ?? 0);
    if (!marks) return [];
    return [
      insertions.map((inserted, index) => ({
        from: marks[2 * index] ?? 0,
        to: marks[2 * index + 1] ?? 0,
        insert: inserted.replaceAll("\n", margin),
      })),
    ];
  });
}

/** A change that starts with a line break would be shown on the line above. */
function onItsOwnLine({ from, to, insert }: Change, text: Text): Change {
  const isBreak = (at: number): boolean => at < 0 || text.sliceString(at, at + 1) === "\n";
  if (from === to || !isBreak(from)) return { from, to, insert };
  if (insert.startsWith("\n")) return { from: from + 1, to, insert: insert.slice(1) };
  return insert === "" && isBreak(to) ? { from: from + 1, to: to + 1, insert } : { from, to, insert };
}

/** As where `await` is to go before a call that has it. */
function isMadeAlready(text: Text, changes: readonly Change[]): boolean {
  return changes.every(({ from, to, insert }) => {
    const around: Span = { from: Math.max(0, to - insert.length), to: from + insert.length };
    return insert.length > to - from && textIn(text, around).includes(insert);
  });
}
