// How many lines a suggestion has.
import { indentationOf } from "../../syntax/indentation";
import { mergeClosers } from "../closers";
import { endAt, type Filter, isBlank, type Line, linesOf, stepsOut, type CursorContext } from "./filter";

const LIST_ITEM = /^\s*-(?:\s|$)/;

/**
 * One line, or on a blank line or after an opener the whole block, with its closing line if the document lacks that.
 * Either goes on for as long as stopping would leave something open.
 */
export const endWithLineOrBlock: Filter = (draft, around) => {
  const [first, ...rest] = linesOf(draft, around);
  if (!first || !rest[0]) return draft;
  // An editor can move only the cursor's own line, so accepting a later one would leave the first too deep.
  if (stepsOut(draft.text, around)) return endAt(draft, rest[0].offset - 1);

  const { point } = around;
  const reading = point.read(draft.text);
  const verdictUpTo = (end: number): string => point.judge(mergeClosers(draft.text.slice(0, end), point));
  let isInBlock = blockTestOf(first, rest, around);
  for (const line of rest) {
    const owesCloser = reading.owedAt(line.offset).length > 0;
    if (!isInBlock) {
      const verdict = verdictUpTo(line.offset - 1);
      const hasLeft = !isBlank(line.text) && depthOf(line) < depthOf(first);
      if (owesCloser ? verdict === "sound" : verdict !== "unparsed" || hasLeft) return endAt(draft, line.offset - 1);
      continue;
    }
    if (isBlank(line.text) || owesCloser) continue;

    const start = line.offset + depthOf(line);
    const closer = reading.outerClosers.find(({ from, text }) => from === start && !";,".includes(text));
    if (!line.isWhole && reading.nestingAt(start)?.closer.startsWith(line.text.trim())) return draft;
    if (closer && verdictUpTo(start + closer.text.length) !== "unpaired") isInBlock = undefined;
    else if (closer || !(reading.literalAt(line.offset) ?? isInBlock(line))) return endAt(draft, line.offset);
  }
  return draft;
};

/** Undefined where the suggestion starts no block. */
function blockTestOf(first: Line, rest: Line[], around: CursorContext): ((line: Line) => boolean) | undefined {
  const { before, after, point } = around;
  const depth = depthOf(first);
  if (isBlank(before) && isBlank(after)) return (line) => depthOf(line) >= depth;
  const startsOnNextLine = isBlank(first.text.slice(before.length));
  const isFree = isBlank(after) || (startsOnNextLine && point.closersAfter.areAll);
  if (!isFree || !opensBlock(around)) return undefined;

  // A body may be level with its opener, as cases are in Go and the items of a list in YAML.
  const body = rest.find(({ text }) => !isBlank(text));
  const isLevel = startsOnNextLine && body !== undefined && depthOf(body) === depth;
  const mayBeLevel = ({ text }: Line): boolean => isLevel && (!point.language.isOffside || LIST_ITEM.test(text));
  return (line) => depthOf(line) > depth || (depthOf(line) === depth && mayBeLevel(line));
}

function opensBlock({ before, point }: CursorContext): boolean {
  const line = before.trimEnd();
  if (/(?:[:\uFF1A]|=>)$/.test(line)) return true;
  const opened = point.read("").nestingAt(0);
  if (opened?.pair.closesOwnLine && /\b(?:else|then)$/.test(line)) return true;
  if (!opened || opened.to === -Infinity || opened.pair.lasts === "line") return false;
  return opened.pair.closesOwnLine === true || opened.to === line.length - before.length;
}

function depthOf({ text }: Line): number {
  return indentationOf(text).length;
}
