import { type Filter, kindOfLiteralAt, linesOf, type Surroundings } from "./filter";

const USUAL_TAB_SIZE = 4;
/** A file may have a few lines of the other kind, in strings and comments. */
const CLEAR_MAJORITY = 4;

export const useFileIndentation: Filter = (draft, around) => {
  const isIndented = around.before === "" ? /^[ \t]/m.test(draft.text) : /\n[ \t]/.test(draft.text);
  const usesTabs = isIndented ? fileUsesTabs(around) : undefined;
  if (usesTabs === undefined) return draft;

  const spaces = " ".repeat(around.formatting?.tabSize ?? USUAL_TAB_SIZE);
  const [foreign, own] = usesTabs ? [spaces, "\t"] : ["\t", spaces];
  const kindAt = kindOfLiteralAt(draft, around);
  const lines = linesOf(draft, { ...around, before: "" }).map(({ text, offset }) => {
    const startsLine = offset > 0 || around.before === "";
    if (!startsLine || !text.startsWith(foreign) || kindAt(offset) === "string") return text;
    return text.replace(/^[ \t]+/, (indentation) => indentation.replaceAll(foreign, own));
  });
  return { ...draft, text: lines.join("\n") };
};

/** What the text shows, or where it shows nothing, what the editor says. Undefined for a file that mixes both. */
function fileUsesTabs({ linesAbove, before, below, formatting }: Surroundings): boolean | undefined {
  const lines = [...linesAbove, before, ...below.split("\n")];
  const count = (start: string): number => lines.filter((line) => line.startsWith(start)).length;
  const [tabs, spaces] = [count("\t"), count("  ")];
  if (tabs + spaces === 0) return formatting && !formatting.insertSpaces;
  return Math.max(tabs, spaces) >= CLEAR_MAJORITY * Math.min(tabs, spaces) ? tabs > spaces : undefined;
}
