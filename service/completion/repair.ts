// The last check on a suggestion: accepting it leaves the file no more broken than it was.
import type { Ending } from "../backends/backend";
import { indentationOf } from "../syntax/indentation";
import type { Insertion } from "../syntax/insertion-point";
import type { Opened } from "../syntax/lexer";
import { withoutLastLetters } from "../syntax/words";
import { mergeClosers } from "./closers";
import { isBlank, stepsOut, type CursorContext } from "./filters/filter";

/** Each try may cost a parse. */
const CUTS_MAX = 24;
const CLOSERS_MAX = 12;

/** The longest start of `output` that is sound, as it is or with closers added. Undefined if there is none. */
export function repair(output: string, around: CursorContext, ending: Ending): Insertion | undefined {
  const isDoubted = ending === "doubt";
  // A space must still part it from what follows the cursor.
  const keepsSpace = /^\S/.test(around.after) && !around.point.closersAfter.after.some(({ from }) => from === 0);
  const whole = keepsSpace && !output.includes("\n") ? output : output.trimEnd();
  if (isBlank(whole)) return undefined;
  // Only all of it leads up to an operand after the cursor. A part would run into that.
  if (keepsSpace && /^[\p{L}\p{N}_"'`([{$@]/u.test(around.after)) return ifSound(whole, around);

  for (const end of cutsIn(whole, around)) {
    const text = end === whole.length ? whole : whole.slice(0, end).trimEnd();
    // The limit may have come in the middle of a word.
    const isHalfWord = ending === "limit" && end === whole.length && withoutLastLetters(text) !== text;
    const sound =
      ifSound(text, around) ?? (!isHalfWord && mayClose(text, around, isDoubted) ? closed(text, around) : undefined);
    if (sound) return withoutSpareComma(sound, around);
  }
  // An empty pair is better than nothing, unless the model was unsure of what goes into it.
  const first = around.point.read(whole).marks.find(({ type, from }) => type === "opens" && from >= 0);
  const { kind = "", closesOwnLine } = first?.opened?.pair ?? {};
  return first && ["bracket", "string"].includes(kind) && !closesOwnLine && !isDoubted
    ? closed(whole.slice(0, first.to), around)
    : undefined;
}

function ifSound(text: string, around: CursorContext): Insertion | undefined {
  const { point } = around;
  if (stepsOut(text, around) && text.includes("\n")) return undefined;
  // The editor's closers end up behind the block, where they get a line of their own.
  const innermost = point.read(text).nestingAt(text.length);
  const isBetween =
    innermost &&
    innermost.to <= 0 &&
    innermost.to > -Infinity &&
    text.includes("\n") &&
    around.after.trimStart().startsWith(innermost.closer);
  const insertion = mergeClosers(isBetween ? text + breakBeforeCloser(innermost, text, around) : text, point);
  return !isBlank(insertion.text) && point.judge(insertion) === "sound" ? insertion : undefined;
}

/** As in JSON, where the last member may have none. */
function withoutSpareComma(insertion: Insertion, { point }: CursorContext): Insertion {
  if (!/\S,$/.test(insertion.text) || insertion.replaces > 0 || point.parses(insertion)) return insertion;
  const bare = { ...insertion, text: insertion.text.slice(0, -1) };
  return point.parses(bare) ? bare : insertion;
}

/** Adds closers one by one, since the document may have the rest. We wrote them, so the result must parse. */
function closed(start: string, around: CursorContext): Insertion | undefined {
  const { point } = around;
  let text = start;
  for (let count = 0; count < CLOSERS_MAX; count++) {
    const [opened] = point.read(text).owedAt(text.length);
    // The user's quote and the output's have run together into another.
    if (!opened || (opened.from < 0 && opened.pair.kind === "string")) return undefined;
    text += breakBeforeCloser(opened, text, around) + opened.closer;
    const sound = ifSound(text, around);
    if (sound) return point.parses(sound) ? sound : undefined;
  }
  return undefined;
}

/** A closer starts a line where its opener ended one. */
function breakBeforeCloser(opened: Opened, text: string, { before }: CursorContext): string {
  const all = before + text;
  const openerEnd = before.length + opened.to;
  if (!opened.pair.closesOwnLine && !/^[ \t]*\n/.test(all.slice(openerEnd)))
    return opened.pair.kind === "comment" && opened.to > 0 ? " " : "";
  return `\n${indentationOf(all.slice(all.lastIndexOf("\n", openerEnd - 1) + 1))}`;
}

/** Whether a closer may follow: something is in the pair, and no operator waits for its operand. */
function mayClose(text: string, { point }: CursorContext, isDoubted: boolean): boolean {
  const reading = point.read(text);
  const [opened] = reading.owedAt(text.length);
  if (!opened || opened.to >= text.length) return false;
  if (opened.pair.closesOwnLine && !text.includes("\n", opened.to)) return false;
  // Half a sentence or half a path, once closed, would pass for the whole.
  if (reading.literalAt(text.length)) return !isDoubted && /[\p{L}\p{N}]/u.test(text.slice(opened.to));
  return opened.pair.kind === "markup" || /[\p{L}\p{N}_)\]}>"'`;]$/u.test(text) || /\n.*,$/.test(text);
}

/**
 * Where the output may end, the latest first: with a line, or before a closer that is not its own. Its first line may
 * also end with a word, or on either side of a delimiter.
 */
function cutsIn(output: string, { point }: CursorContext): number[] {
  const reading = point.read(output);
  const firstLineEnd = /^\s*.*/.exec(output)?.[0].length ?? 0;
  const endsOf = (pattern: RegExp): number[] =>
    Array.from(output.matchAll(pattern), (match) => match.index + match[0].length);
  const inLine = [
    ...endsOf(/[\p{L}\p{M}\p{N}_]+/gu),
    ...reading.marks.map(({ type, from, to }) => (type === "closes" ? to : from)),
  ];
  const cuts = [
    ...endsOf(/\S(?=[ \t]*\n)/g),
    ...reading.outerClosers.filter(({ text }) => !";,".includes(text)).map(({ from }) => from),
    ...inLine.filter((end) => end <= firstLineEnd),
  ];
  // Half a delimiter would be read as something else.
  const splitsMark = (end: number): boolean =>
    reading.marks.some(({ from, to, opened }) => from < end && end < to && opened?.opener.length === to - from);
  const distinct = [...new Set(cuts)]
    .filter((end) => end > 0 && end < output.length && !splitsMark(end))
    .sort((a, b) => b - a);
  const stride = Math.ceil(distinct.length / CUTS_MAX);
  return [output.length, ...distinct.filter((_, index) => index % stride === 0)];
}
