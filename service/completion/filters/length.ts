import { endAt, type Filter, isBlank, linesOf, type CursorContext } from "./filter";

const REPEATS_IN_A_LOOP = 3;
/** A runaway is a short piece of text that the model repeats over and over. This finds five in a row at the end. */
const RUNAWAY = /(\S.{1,23}?)\1{4,}.{0,23}$/;
/** Sixteen in a row are a runaway even if the model might yet stop. A row of one character, such as dashes, is not. */
const SURE_RUNAWAY = /((\S)(?!\2).{1,23}?)\1{15}/;

/** Ends before a line that only repeats the next line of the document. */
export const endBeforeCopy: Filter = (output, around) => {
  if (!isBlank(around.after) && output.text.includes("\n")) return output;
  const next = nextLineOf(around);
  const copy = linesOf(output, around).find((line) => line.isWhole && line.text.trimEnd() === next);
  return copy ? endAt(output, copy.offset) : output;
};

/** A line or a group of lines that comes three times running is kept once. */
export const endLoop: Filter = (output, around) => {
  const lines = linesOf(output, around).filter((line) => line.isWhole);
  for (let start = 0; start < lines.length; start++) {
    for (let size = 1; start + size * REPEATS_IN_A_LOOP <= lines.length; size++) {
      const run = lines.slice(start, start + size * REPEATS_IN_A_LOOP);
      const second = run[size];
      if (second && run.every((line, index) => line.text === run[index % size]?.text)) {
        return endAt(output, second.offset);
      }
    }
  }
  return output;
};

/** Drops the line that has a runaway, and all after it. */
export const endRunaway: Filter = (output) => {
  const runaway = output.text.search(SURE_RUNAWAY);
  return runaway < 0 ? output : endAt(output, Math.max(0, output.text.lastIndexOf("\n", runaway)));
};

/**
 * Drops the last line of output that was cut off, unless it is the only line and has no runaway. If that would leave a
 * header such as `if x:` with no body, the header goes too.
 */
export const dropUnfinishedLine: Filter = (output, { point }) => {
  if (output.state !== "cut-off") return output;
  const lastLineStart = Math.max(0, output.text.lastIndexOf("\n"));
  const isOnlyLine = isBlank(output.text.slice(0, lastLineStart));
  if (isOnlyLine && !RUNAWAY.test(output.text)) return output;
  const whole = output.text.slice(0, lastLineStart);
  const lastHeader = point.language.isOffside ? whole.search(/(?<=\S)\s*\n.*:\s*$/) : -1;
  return endAt(output, lastHeader < 0 ? lastLineStart : lastHeader);
};

/** Ends before a `try` that has no handler. Python refuses one, but its tree-sitter grammar would let it pass. */
export const endBeforeLoneTry: Filter = (output, around) => {
  if (output.state === "open" || around.point.language.grammar !== "python" || !output.text.includes("\n")) {
    return output;
  }
  const lone = /^([ \t]*)try:\n(?![^]*^\1(?:except|finally)\b)/m.exec(output.text);
  if (!lone) return output;
  const startsLine = lone.index > 0 || around.before === "";
  const indentation = lone[1] ?? "";
  const handlerBelow = new RegExp(String.raw`^(?:\n${indentation}[ \t].*|\n)*\n${indentation}(?:except|finally)\b`);
  return startsLine && !handlerBelow.test(around.below) ? endAt(output, lone.index) : output;
};

function nextLineOf({ below }: CursorContext): string | undefined {
  return /^.*\S/m.exec(below)?.[0];
}
