import type { Text } from "@codemirror/state";
import { type Fault, faultsAmong, faultsAtEnd } from "./faults";
import { allOf, isSameNesting, Lexer, type Mark, type Nesting, type Opened } from "./lexer";
import type { Notation } from "./notations/pairs";

const READ_CHARACTERS_MAX = 100_000;
const READINGS_KEPT = 16;

export interface FaultsBelow {
  /** What is opened below has the offset Infinity. */
  faults: Fault[];
  /** What was open at the start, and still is where reading stops short of the document's end. */
  waiting: Opened[];
}

/** Most keys change only the cursor's line, and leave it with one of a few things open. */
let last = {
  text: "",
  notation: undefined as Notation | undefined,
  readings: [] as { start: Nesting; faults: Fault[]; waiting: number }[],
};

/** The faults in the lines after `line`, counted from 0, if `start` is what is open where they begin. */
export function faultsBelow(document: Text, line: number, notation: Notation, start: Nesting): FaultsBelow {
  const from = Math.min(document.length, document.line(line + 1).to + 1);
  const isWhole = from + READ_CHARACTERS_MAX >= document.length;
  const text = document.sliceString(from, isWhole ? undefined : document.lineAt(from + READ_CHARACTERS_MAX).from);
  if (text !== last.text || notation !== last.notation) last = { text, notation, readings: [] };

  let reading = last.readings.find((each) => isSameNesting(each.start, start));
  if (!reading) {
    const marks: Mark[] = [];
    const { nesting } = new Lexer(notation, start, marks).read(text, Infinity);
    const faults = faultsAmong(marks).concat(isWhole ? faultsAtEnd(nesting) : []);
    reading = {
      start,
      faults,
      waiting: isWhole ? 0 : allOf(nesting).filter((opened) => opened.from < Infinity).length,
    };
    last.readings = [reading, ...last.readings].slice(0, READINGS_KEPT);
  }
  const { faults, waiting } = reading;
  return { faults, waiting: allOf(start).filter(({ depth }) => depth <= waiting) };
}
