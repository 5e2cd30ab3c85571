import { indentationOf } from "../../syntax/indentation";
import { type Filter, isBlank, linesOf, type CursorContext } from "./filter";

const USUAL_TAB_SIZE = 4;
const SPACES_PER_LEVEL = [2, 3, 4, 8];
/** A file may have a few lines of the other kind, in strings and comments. */
const CLEAR_MAJORITY = 4;

/**
 * Turns the output's spaces into tabs, or its tabs into spaces, to match the file. Lines inside a string are left
 * alone.
 */
export const useFileIndentation: Filter = (output, around) => {
  const isIndented = around.before === "" ? /^[ \t]/m.test(output.text) : /\n[ \t]/.test(output.text);
  const usesTabs = isIndented ? fileUsesTabs(around) : undefined;
  if (usesTabs === undefined || (!usesTabs && around.point.language.keepsTabs)) return output;

  const reading = around.point.read(output.text);
  const lines = linesOf(output, { ...around, before: "" });
  const foreign = lines.filter(({ text, offset }) => {
    const startsLine = offset > 0 || around.before === "";
    return startsLine && text.startsWith(usesTabs ? "  " : "\t") && reading.literalAt(offset) !== "string";
  });
  const sample = foreign.find(({ text }) => !isBlank(text));
  if (!sample) return output;

  const [from, to] = usesTabs
    ? [" ".repeat(spacesPerLevel(sample.text, sample.offset > 0, around)), "\t"]
    : ["\t", " ".repeat(around.formatting?.tabSize ?? USUAL_TAB_SIZE)];
  const converted = lines.map((line) =>
    foreign.includes(line)
      ? line.text.replace(/^[ \t]+/, (indentation) => indentation.replaceAll(from, to))
      : line.text,
  );
  return { ...output, text: converted.join("\n") };
};

/**
 * Guesses how many spaces the model uses for a level, from the level at which `line` is expected, or one next to it.
 */
function spacesPerLevel(
  line: string,
  isBelowCursor: boolean,
  { before, indentation, formatting }: CursorContext,
): number {
  const spaces = indentationOf(line).length;
  const level = indentationOf(before + indentation).length;
  const closesBlock = /^\s*(?:[)\]}]|(?:case|default|else|elif|end)\b)/.test(line);
  const expected = level + (isBelowCursor ? 1 : 0) - (closesBlock ? 1 : 0);
  const widths = [expected, level, level + 1, level - 1].map((levels) => spaces / levels);
  return widths.find((width) => SPACES_PER_LEVEL.includes(width)) ?? formatting?.tabSize ?? USUAL_TAB_SIZE;
}

/** Goes by the nearby lines, or by the editor's setting if none is indented. Undefined for a file that mixes both. */
function fileUsesTabs({ linesAbove, before, indentation, below, formatting }: CursorContext): boolean | undefined {
  if (indentation.startsWith("\t")) return true;
  const lines = [...linesAbove, before, ...below.split("\n")];
  const count = (start: string): number => lines.filter((line) => line.startsWith(start)).length;
  const tabs = count("\t");
  const spaces = count("  ");
  if (tabs + spaces === 0) return formatting && !formatting.insertSpaces;
  return Math.max(tabs, spaces) >= CLEAR_MAJORITY * Math.min(tabs, spaces) ? tabs > spaces : undefined;
}
