import { indentOf, isBlank } from "./outline";

/** One level of indentation, as these lines have it. */
export function unitOf(lines: string[]): string | undefined {
  const indents = lines.filter((line) => !isBlank(line) && !line.trimStart().startsWith("*")).map(indentOf);
  const steps = new Map<string, number>();
  for (const [index, indent] of indents.entries()) {
    const step = indent.slice((indents[index - 1] ?? indent).length);
    if (step !== "") steps.set(step, (steps.get(step) ?? 0) + 1);
  }
  return [...steps].sort((a, b) => b[1] - a[1])[0]?.[0];
}

export interface Units {
  from?: string;
  to?: string;
}

/** Moves lines that were indented from `oldBase` to `newBase`, in the file's own tabs or spaces. */
export function reindent(lines: string[], oldBase: string, newBase: string, { from, to }: Units): string[] {
  return lines.map((line) => {
    if (isBlank(line)) return "";
    const deeper = indentOf(line).slice(oldBase.length);
    return newBase + (from && to ? deeper.replaceAll(from, to) : deeper) + line.trimStart();
  });
}

export function baseOf(lines: string[]): string {
  const indents = lines.filter((line) => !isBlank(line)).map(indentOf);
  return indents.reduce((least, indent) => (indent.length < least.length ? indent : least), indents[0] ?? "");
}
