// The text that is parsed with each key. In a long document, recovering from an error would cost tens of milliseconds,
// so it is cut down to the statements near the cursor, and the lines that open and close the blocks around those.
import type { Text } from "@codemirror/state";
import { indentationOf } from "./indentation";

const WHOLE_CHARACTERS_MAX = 50_000;
/**
 * How much is kept whole on each side of the cursor. Between `min` and `max`, the cut is made where a statement starts.
 */
const NEAR_CHARACTERS = { min: 5000, max: WHOLE_CHARACTERS_MAX / 2 };
const SEARCHED_LINES_MAX = 20_000;
const CLOSES_BLOCK = /^\s*(?:[)\]}]|<\/|(?:end|fi|done|esac)\b)/;
const GOES_ON = /^\s*(?:\{\s*$|(?:else|elif|except|catch|finally)\b)/;

export interface ParsedText {
  /** Whole lines, each with its line feed. */
  above: string;
  /** Whole lines, each after its line feed. */
  below: string;
}

/** What is parsed around the lines from `line` to `lastLine`, counted from 0. */
export function parsedTextAround(document: Text, line: number, lastLine: number): ParsedText {
  if (document.length <= WHOLE_CHARACTERS_MAX) {
    const start = document.line(line + 1).from;
    const end = document.line(lastLine + 1).to;
    return { above: document.sliceString(0, start), below: document.sliceString(end) };
  }
  const above = keptLines(document, line + 1, "up").reverse();
  const below = keptLines(document, lastLine + 1, "down");
  return { above: [...above, ""].join("\n"), below: ["", ...below].join("\n") };
}

/** The nearest first. `own` is the number of the line to go out from, counted from 1. */
function keptLines(document: Text, own: number, direction: "up" | "down"): string[] {
  const isUp = direction === "up";
  const count = Math.min(SEARCHED_LINES_MAX, isUp ? own - 1 : document.lines - own);
  const kept: string[] = [];
  let characters = 0;
  let leastDepth = Infinity;
  let isNear = true;
  let awaitsHeader = false;
  for (let step = 1; step <= count && (isNear || awaitsHeader || leastDepth > 0); step++) {
    const { text } = document.line(isUp ? own - step : own + step);
    const depth = text.trim() === "" ? Infinity : indentationOf(text).length;
    if (isNear) {
      characters += text.length + 1;
      const startsStatement =
        depth < Infinity && depth <= leastDepth && !CLOSES_BLOCK.test(text) && !GOES_ON.test(text);
      const isTooFar = characters > NEAR_CHARACTERS.max;
      isNear = !isTooFar && !(characters > NEAR_CHARACTERS.min && startsStatement);
      // A statement's first line belongs with the lines below it.
      if (isNear || (isUp && !isTooFar)) kept.push(text);
    } else if (isUp && (depth < leastDepth || (awaitsHeader && depth === leastDepth))) {
      kept.push(text);
      awaitsHeader = GOES_ON.test(text);
    } else if (depth < leastDepth && CLOSES_BLOCK.test(text)) {
      kept.push(text);
    }
    leastDepth = Math.min(leastDepth, depth);
  }
  return kept;
}
