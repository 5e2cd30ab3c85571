import { indentationOf } from "../../syntax/indentation";
import { type Filter, isBlank, linesOf, type CursorContext } from "./filter";

const USUAL_TAB_SIZE = 4;
const SPACES_PER_LEVEL = [2, 3, 4, 8];
/** A file may have a few lines of the other kind, in strings and comments. */
const CLEAR_MAJORITY = 4;

/** Level for level, and never inside a string. */
export const useFileIndentation: Filter = (draft, around) => {
  const isIndented = around.before === "" ? /^[ \t]/m.test(draft.text) : /\n[ \t]/.test(draft.text);
  const usesTabs = isIndented ? fileUsesTabs(around) : undefined;
  if (usesTabs === undefined || (!usesTabs && around.point.language.keepsTabs)) return draft;

  const reading = around.point.read(draft.text);
  const lines = linesOf(draft, { ...around, before: "" });
  const foreign = lines.filter(({ text, offset }) => {
    const startsLine = offset > 0 || around.before === "";
    return startsLine && text.startsWith(usesTabs ? "  " : "\t") && reading.literalAt(offset) !== "string";
  });
  const sample = foreign.find(({ text }) => !isBlank(text));
  if (!sample) return draft;

  const [from, to] = usesTabs
    ? [" ".repeat(spacesPerLevel(sample.text, sample.offset > 0, around)), "\t"]
    : ["\t", " ".repeat(around.formatting?.tabSize ?? USUAL_TAB_SIZE)];
  const converted = lines.map((line) =>
    foreign.includes(line)
      ? line.text.replace(/^[ \t]+/, (indentation) => indentation.replaceAll(from, to))
      : line.text,
  );
  return { ...draft, text: converted.join("\n") };
};

/** The width that puts the output's first indented line at the level where it is expected, or at one beside that. */
function spacesPerLevel(
  line: string,
  isBelowCursor: boolean,
  { before, indentation, formatting }: CursorContext,
): number {
  const spaces = indentationOf(line).length;
  const level = indentationOf(before + indentation).length;
  const expected = level + Number(isBelowCursor) - Number(/^\s*(?:[)\]}]|(?:case|default|else|elif|end)\b)/.test(line));
  const widths = [expected, level, level + 1, level - 1].map((levels) => spaces / levels);
  return widths.find((width) => SPACES_PER_LEVEL.includes(width)) ?? formatting?.tabSize ?? USUAL_TAB_SIZE;
}

/** What the text shows, or where it shows nothing, what the editor says. Undefined for a file that mixes both. */
function fileUsesTabs({ linesAbove, before, indentation, below, formatting }: CursorContext): boolean | undefined {
  if (indentation.startsWith("\t")) return true;
  const lines = [...linesAbove, before, ...below.split("\n")];
  const count = (start: string): number => lines.filter((line) => line.startsWith(start)).length;
  const [tabs, spaces] = [count("\t"), count("  ")];
  if (tabs + spaces === 0) return formatting && !formatting.insertSpaces;
  return Math.max(tabs, spaces) >= CLEAR_MAJORITY * Math.min(tabs, spaces) ? tabs > spaces : undefined;
}
