import { endAt, type Filter, isBlank, linesOf, type CursorContext } from "./filter";

const REPEATS_IN_A_LOOP = 3;
const RUNAWAY = /(\S.{1,23}?)\1{4,}.{0,23}$/;
/** So many repeats are a runaway even if the model might yet stop. A rule of dashes is none. */
const SURE_RUNAWAY = /((\S)(?!\2).{1,23}?)\1{15}/;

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
      if (second && run.every((line, index) => line.text === run[index % size]?.text))
        return endAt(draft, second.offset);
    }
  }
  return draft;
};

export const endRunaway: Filter = (draft) => {
  const runaway = draft.text.search(SURE_RUNAWAY);
  return runaway < 0 ? draft : endAt(draft, Math.max(0, draft.text.lastIndexOf("\n", runaway)));
};

/** An only line is kept though unfinished, unless it is running away. A header whose body is lost goes with it. */
export const dropUnfinishedLine: Filter = (draft, { point }) => {
  if (draft.state !== "cut-off") return draft;
  const lastLineStart = Math.max(0, draft.text.lastIndexOf("\n"));
  const isOnlyLine = isBlank(draft.text.slice(0, lastLineStart));
  if (isOnlyLine && !RUNAWAY.test(draft.text)) return draft;
  const whole = draft.text.slice(0, lastLineStart);
  const lastHeader = point.language.isOffside ? whole.search(/(?<=\S)\s*\n.*:\s*$/) : -1;
  return endAt(draft, lastHeader < 0 ? lastLineStart : lastHeader);
};

/** Python needs a handler after a `try`, and its grammar does not. */
export const endBeforeLoneTry: Filter = (draft, around) => {
  if (draft.state === "open" || around.point.language.grammar !== "python" || !draft.text.includes("\n")) return draft;
  const lone = /^([ \t]*)try:\n(?![^]*^\1(?:except|finally)\b)/m.exec(draft.text);
  const isHandledBelow = new RegExp(
    String.raw`^(?:\n${lone?.[1] ?? ""}[ \t].*|\n)*\n${lone?.[1] ?? ""}(?:except|finally)\b`,
  ).test(around.below);
  return lone && (lone.index > 0 || around.before === "") && !isHandledBelow ? endAt(draft, lone.index) : draft;
};

function nextLineOf({ below }: CursorContext): string | undefined {
  return /^.*\S/m.exec(below)?.[0];
}
