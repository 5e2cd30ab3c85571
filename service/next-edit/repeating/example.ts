import { indentationOf } from "../../syntax/indentation";
import { changesBetween, textIn, tokensOf, withoutSpace } from "../changes";
import { type Edit, linesOf } from "../history";

const LINES_MAX = 6;
const CHARACTERS_MAX = 600;
const CHANGES_MAX = 6;

/** An edit as tokens: what it kept and what it changed, in turn. Its lines begin and end with a line break. */
export interface Example {
  edit: Edit;
  /** One more than `changes`. */
  kept: string[][];
  /** A line break in `inserted` is followed by only as much indentation as it has beyond the first line's. */
  changes: { removed: string[]; inserted: string }[];
  /** Where its first change starts in the text before it. */
  at: number;
}

/** Undefined for an edit that is too large to be repeated, or that only moves white space. */
export function exampleOf(edit: Edit): Example | undefined {
  const lines = linesOf(edit);
  if (Math.max(lines.old.to - lines.old.from, lines.fresh.to - lines.fresh.from) > CHARACTERS_MAX) return undefined;
  const old = `\n${textIn(edit.before, lines.old)}\n`;
  const fresh = `\n${textIn(edit.after, lines.fresh)}\n`;
  const lineCount = Math.max(old.split("\n").length, fresh.split("\n").length) - 2;
  if (lineCount > LINES_MAX || withoutSpace(old) === withoutSpace(fresh)) return undefined;

  const deleted = deletedLines(old, fresh);
  if (deleted) {
    const changes = [{ removed: tokensOf(old.slice(deleted.from, deleted.to)), inserted: "" }];
    return { edit, kept: [[], ["\n"]], changes, at: lines.old.from + deleted.from };
  }
  // A diff would put lines that are added below after the last line break, where they would take the next line's indentation.
  const end = old.length - 1;
  const changes = fresh.startsWith(old)
    ? [{ from: end, to: end, insert: fresh.slice(end, -1) }]
    : changesBetween(old, fresh);
  const [first] = changes;
  if (!first || changes.length > CHANGES_MAX) return undefined;
  const margin = `\n${indentationOf(old.slice(1))}`;
  return {
    edit,
    kept: [...changes, { from: old.length }].map(({ from }, index) =>
      tokensOf(old.slice(changes[index - 1]?.to, from)),
    ),
    changes: changes.map(({ from, to, insert }) => ({
      removed: tokensOf(old.slice(from, to)),
      inserted: insert.replaceAll(margin, "\n"),
    })),
    at: Math.max(0, lines.old.from - 1 + first.from),
  };
}

/** Whether two edits put in the same text, and take something out in the same places. */
export function areAlike(one: Example, other: Example): boolean {
  const outline = ({ changes }: Example): string =>
    JSON.stringify(changes.map(({ removed, inserted }) => [removed.length > 0, inserted]));
  return outline(one) === outline(other);
}

/** A diff of tokens would match parts of a deleted line with its neighbour's. */
function deletedLines(old: string, fresh: string): { from: number; to: number } | undefined {
  const length = old.length - fresh.length;
  if (length <= 0) return undefined;
  if (old.startsWith(fresh)) return { from: fresh.length - 1, to: old.length - 1 };
  return old.endsWith(fresh) ? { from: 0, to: length } : undefined;
}
