import { endAt, type Filter, isBlank, kindOfLiteralAt, linesOf, type Surroundings } from "./filter";

const REPEATS_IN_A_LOOP = 3;
const RUNAWAY = /(\S.{1,23}?)\1{4,}.{0,23}$/;
/** So many repeats are a runaway even if the model might yet stop. A rule of dashes is none. */
const SURE_RUNAWAY = /((\S)(?!\2).{1,23}?)\1{15}/;

export const oneLineUnlessStartingBlock: Filter = (draft, around) => {
  const lineEnd = draft.text.indexOf("\n");
  const startsBlock = isBlank(around.after) && (isBlank(around.before) || opensBlock(around.before));
  return lineEnd < 0 || startsBlock ? draft : endAt(draft, lineEnd);
};

/** A line indented less than the block ends it. The block's closer is kept only if the document lacks one. */
export const endWithBlock: Filter = (draft, around) => {
  const [first, ...rest] = linesOf(draft, around);
  const firstLine = first?.text ?? "";
  const blockIndent = indentOf(firstLine) + (opensBlock(draft.stepsOut ? firstLine : around.before) ? 1 : 0);
  const kindAt = kindOfLiteralAt(draft, around);
  const leaves = (text: string): boolean => !isBlank(text) && indentOf(text) < blockIndent;
  const outside = rest.find((line) => leaves(line.text) && !kindAt(line.offset));
  if (!outside) return draft;

  const closer = /^\s*[)\]}]/.exec(outside.text)?.[0];
  const isMissing = closer !== undefined && !around.below.split("\n").find(leaves)?.startsWith(closer);
  if (!isMissing) return endAt(draft, outside.offset);
  const closers = /^[\s)\]};,]*/.exec(outside.text)?.[0] ?? "";
  return outside.isWhole ? endAt(draft, outside.offset + closers.length) : draft;
};

export const endBeforeCopy: Filter = (draft, around) => {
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
        return endAt(draft, second.offset);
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

function opensBlock(line: string): boolean {
  return /[:{[(]$|=>$/.test(line.trimEnd());
}

function indentOf(line: string): number {
  return line.length - line.trimStart().length;
}

function nextLineOf({ below }: Surroundings): string | undefined {
  return /^.*\S/m.exec(below)?.[0];
}
