import { onlyClosers } from "../brackets";
import { type Draft, endAt, type Filter, isBlank, kindOfLiteralAt, linesOf, type Surroundings } from "./filter";

const CLOSER_WORDS = ["end", "fi", "done", "esac"];
const CLOSER = new RegExp(String.raw`^\s*(?:[)\]}]|(?:${CLOSER_WORDS.join("|")})\s*$)`);
const ENDS_BLOCKS_BY_WORD = ["ruby", "lua", "shellscript", "elixir", "julia"];
const OPENER_WORD = /\b(?:do|then|else|begin)$|\bdo \|[^|]*\|$|^(?:def|(?:local )?function) /;
const REPEATS_IN_A_LOOP = 3;
const RUNAWAY = /(\S.{1,23}?)\1{4,}.{0,23}$/;
/** So many repeats are a runaway even if the model might yet stop. A rule of dashes is none. */
const SURE_RUNAWAY = /((\S)(?!\2).{1,23}?)\1{15}/;

export const oneLineUnlessStartingBlock: Filter = (draft, around) => {
  const lineEnd = draft.text.indexOf("\n");
  const startsBlock = isBlank(around.after) && (isBlank(around.before) || opensBlock(around.before, around));
  return lineEnd < 0 || startsBlock || opensBetweenClosers(draft, around) ? draft : endAt(draft, lineEnd);
};

/** A line indented less than the block ends it. The block's closer is kept only if the document lacks one. */
export const endWithBlock: Filter = (draft, around) => {
  const [first, ...rest] = linesOf(draft, around);
  const firstLine = first?.text ?? "";
  const isBetweenClosers = opensBetweenClosers(draft, around);
  const isOpener = isBetweenClosers || opensBlock(draft.stepsOut ? firstLine : around.before, around);
  const kindAt = kindOfLiteralAt(draft, around);
  const leaves = (text: string): boolean => !isBlank(text) && indentOf(text) < indentOf(firstLine) + Number(isOpener);
  const outside = rest.find((line) => leaves(line.text) && !kindAt(line.offset));
  if (outside?.isWhole === false && mayBecomeCloser(outside.text)) return draft;
  const closer = CLOSER.exec(outside?.text ?? "")?.[0];

  // The closers after the cursor end up behind the block, so half a block would leave them in the wrong place.
  if (isBetweenClosers && (outside ?? draft.state !== "open"))
    return endAt(draft, outside && closer ? outside.offset + outside.text.length : 0);
  if (!outside) return draft;
  const isMissing = closer !== undefined && !around.below.split("\n").find(leaves)?.startsWith(closer);
  const closers = isMissing ? closer + (/^[\s)\]};,]*/.exec(outside.text.slice(closer.length))?.[0] ?? "") : "";
  return endAt(draft, outside.offset + closers.length);
};

export const endBeforeCopy: Filter = (draft, around) => {
  if (!isBlank(around.after) && draft.text.includes("\n")) return draft;
  const next = nextLineOf(around);
  const copy = linesOf(draft, around).find((line) => line.isWhole && line.text.trimEnd() === next);
  return copy ? endAt(draft, copy.offset) : draft;
};

/** A line or a group of lines that comes three times running is kept once. */
export const endLoop: Filter = (draft, around) => {
  const lines = linesOf(draft, around).filter((line) => line.isWhole);
  for (let start = 0; start < lines.length; start++) {
    for (let size = 1; start + size * REPEATS_IN_A_LOOP <= lines.length; size++) {
      const run = lines.slice(start, start + size * REPEATS_IN_A_LOOP);
      const second = run[size];
      if (second && run.every((line, index) => line.text === run[index % size]?.text)) {
        return endAt(draft, isBlank(around.after) ? second.offset : 0);
      }
    }
  }
  return draft;
};

export const endRunaway: Filter = (draft) => {
  const runaway = draft.text.search(SURE_RUNAWAY);
  return runaway < 0 ? draft : endAt(draft, Math.max(0, draft.text.lastIndexOf("\n", runaway)));
};

/** An only line is kept though unfinished, unless it is running away. */
export const dropUnfinishedLine: Filter = (draft) => {
  if (draft.state !== "cut-off") return draft;
  const lastLineStart = Math.max(0, draft.text.lastIndexOf("\n"));
  const isOnlyLine = isBlank(draft.text.slice(0, lastLineStart));
  return isOnlyLine && !RUNAWAY.test(draft.text) ? draft : endAt(draft, lastLineStart);
};

function opensBlock(line: string, { syntax: { language } }: Surroundings): boolean {
  if (/[:{[(]$|=>$/.test(line.trimEnd())) return true;
  return ENDS_BLOCKS_BY_WORD.includes(language.id) && OPENER_WORD.test(line.trim());
}

/** As in `run(() => {▮})`, where the editor has closed the brackets on the same line. */
function opensBetweenClosers({ text }: Draft, { before, after }: Surroundings): boolean {
  const lineEnd = text.indexOf("\n");
  return lineEnd >= 0 && !isBlank(after) && onlyClosers(after) && /[{[(]\s*$/.test(before + text.slice(0, lineEnd));
}

function mayBecomeCloser(line: string): boolean {
  return CLOSER.test(line) || CLOSER_WORDS.some((word) => word.startsWith(line.trim()));
}

function indentOf(line: string): number {
  return line.length - line.trimStart().length;
}

function nextLineOf({ below }: Surroundings): string | undefined {
  return /^.*\S/m.exec(below)?.[0];
}
