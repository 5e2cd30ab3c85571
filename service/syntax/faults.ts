// What "no more broken than before" means for pairs and quotes.
import { allOf, type Mark, type Nesting, type Opened } from "./lexer";

/** An opener with no closer, or a closer with no opener. */
export type Fault = Omit<Mark, "nesting">;

export function faultsAmong(marks: readonly Mark[]): Fault[] {
  return marks.filter(({ type, opened }) => type === "stray" || (type === "unclosed" && isRequired(opened)));
}

/** What the end of the text finds still open. */
export function faultsAtEnd(nesting: Nesting): Fault[] {
  return allOf(nesting)
    .filter(isRequired)
    .map((opened) => ({ type: "unclosed", closer: opened.closer, opened, from: Infinity, to: Infinity }));
}

export function isRequired(opened: Opened | undefined): boolean {
  return opened?.pair.isOptional !== true;
}

/** The faults that `now` has in addition to `earlier`. They are compared by kind and closer, and not by position. */
export function newFaults(earlier: readonly Fault[], now: readonly Fault[]): Fault[] {
  const excuses = new Map<string, number>();
  const count = ({ type, closer }: Fault, change: number): number => {
    const left = (excuses.get(type + closer) ?? 0) + change;
    excuses.set(type + closer, left);
    return left;
  };
  for (const fault of earlier) count(fault, 1);
  return now.filter((fault) => count(fault, -1) < 0);
}
