// How many lines a suggestion has.
import { indentationOf } from "../../syntax/indentation";
import { mergeClosers } from "../closers";
import { endAt, type Filter, isBlank, type Line, linesOf, stepsOut, type CursorContext } from "./filter";

const LIST_ITEM = /^\s*-(?:\s|$)/;

/**
 * A suggestion is usually one line. On a blank line, or after something that opens a block, it is the whole block, with
 * the closing line if the document lacks one. Either runs on for as long as stopping would leave a bracket or quote
 * open.
 */
export const endWithLineOrBlock: Filter = (output, around) => {
  const [first, ...rest] = linesOf(output, around);
  if (!first || !rest[0]) return output;
  // An editor can move only the cursor's own line, so accepting a later one would leave the first too deep.
  if (stepsOut(output.text, around)) return endAt(output, rest[0].offset - 1);

  const { point } = around;
  const reading = point.read(output.text);
  const verdictUpTo = (end: number): string => point.judge(mergeClosers(output.text.slice(0, end), point));
  let isInBlock = blockTestOf(first, rest, around);
  for (const line of rest) {
    const hasOpenPair = reading.owedAt(line.offset).length > 0;
    if (!isInBlock) {
      // Outside a block, it ends at the first line break where it can.
      const verdict = verdictUpTo(line.offset - 1);
      const isDedented = !isBlank(line.text) && depthOf(line) < depthOf(first);
      const canEnd = hasOpenPair ? verdict === "sound" : verdict !== "unparsed" || isDedented;
      if (canEnd) return endAt(output, line.offset - 1);
      continue;
    }
    if (isBlank(line.text) || hasOpenPair) continue;

    const start = line.offset + depthOf(line);
    const mayBecomeCloser = !line.isWhole && reading.nestingAt(start)?.closer.startsWith(line.text.trim());
    if (mayBecomeCloser) return output;

    const closer = reading.outerClosers.find(({ from, text }) => from === start && !";,".includes(text));
    if (closer) {
      // This line closes the block. It is kept, as the last, unless the document has that closer already.
      if (verdictUpTo(start + closer.text.length) === "unpaired") return endAt(output, line.offset);
      isInBlock = undefined;
    } else if (!reading.literalAt(line.offset) && !isInBlock(line)) {
      return endAt(output, line.offset);
    }
  }
  return output;
};

/**
 * A test of whether a later line still belongs to the block that the suggestion starts. Undefined if it starts none.
 */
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

/** Whether the text before the cursor ends in a colon, an arrow, a keyword or a bracket that a block follows. */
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
