import { indentationOf } from "../syntax/indentation";
import { isNonBlank, type Line, type SourceText, textsOf } from "./source-text";

const USUAL_UNITS = ["\t", "  ", "    "];

export function indentOf({ text }: Pick<Line, "text">): string {
  return indentationOf(text);
}

/** The indentation of the outermost of these lines. */
export function baseOf(lines: readonly Line[]): string {
  const code = lines.filter(({ kind }) => kind === "code");
  const indents = (code.length > 0 ? code : lines.filter(({ kind }) => kind === "comment")).map(indentOf);
  return indents.reduce((least, indent) => (indent.length < least.length ? indent : least), indents[0] ?? "");
}

/** The steps by which these lines go in and out, the commonest first. */
function stepsOf(lines: readonly Line[]): string[] {
  const indents = lines.filter(({ kind }) => kind === "code").map(indentOf);
  const counts = new Map<string, number>();
  for (const [index, indent] of indents.entries()) {
    const previous = indents[index - 1] ?? indent;
    const step = indent.slice(previous.length) || previous.slice(indent.length);
    if (USUAL_UNITS.includes(step)) counts.set(step, (counts.get(step) ?? 0) + 1);
  }
  return [...counts].sort((a, b) => b[1] - a[1]).map(([step]) => step);
}

/** Moves lines from one indentation to another. Strings stay as they are. */
export type Reindent = (lines: readonly Line[], from: string, to: string) => string[];

export const shift: Reindent = (lines, from, to) => moved(lines, from, to, (deeper) => deeper);

/** Like `shift`, but it also converts the block's unit of indentation, such as two spaces, into the file's. */
export function reindentFor(block: readonly Line[], file: SourceText): Reindent {
  const steps = stepsOf(block);
  const [foreign] = steps.toSorted();
  const own = stepsOf(file.lines)[0] ?? /^\t/m.exec(file.text)?.[0];
  // A block that repeats indented lines just as the file has them is in the file's style already.
  const indented = new Set(textsOf(file.lines).filter((text) => /^\s.*\w/.test(text)));
  const repeated = new Set(block.filter(({ text }) => indented.has(text)).map(indentOf));
  if (!foreign || !own || steps.includes(own) || repeated.size > 1 || (foreign === "\t" && file.language.keepsTabs)) {
    return shift;
  }
  return (lines, from, to) => moved(lines, from, to, (deeper) => deeper.replaceAll(foreign, own));
}

function moved(lines: readonly Line[], from: string, to: string, convert: (deeper: string) => string): string[] {
  return lines.map((line) => {
    if (line.kind === "string") return line.text;
    if (!isNonBlank(line)) return "";
    const indent = indentOf(line);
    const outward = Math.max(0, from.length - indent.length);
    const base = outward > 0 ? to.slice(0, Math.max(0, to.length - convert(from.slice(-outward)).length)) : to;
    return base + convert(indent.slice(from.length)) + line.text.slice(indent.length);
  });
}
