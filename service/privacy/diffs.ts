// Finds each file's part of a diff, in text that may hold other things too.
import { linesIn, type Span } from "./span";

/** What `git log --graph`, a quoted mail or an indented paste puts before every line. */
const START = /^([\s|>*\\/_]{0,80}?)(?:diff -|--- )/;
const HEADER = /^(?:index|old|new|deleted|similarity|dissimilarity|rename|copy|Binary|GIT) /;
const NAMING = /^(?:--- |\+\+\+ |(?:rename|copy) (?:from|to) |diff --(?:cc|combined) )([^\t]+)/;
const GIT_NAMING = /^diff --git ("?\S.*?) ("?\w\/.*|\S+)$/;
const HUNK = /^@@+ -\d+(?:,(\d+))? .*?\+\d+(?:,(\d+))? @@/;
const MARKED = /^(?:$|[ +\\@-])/;
const WORD_CHANGE = /^ .*(?:-\]|\+\})/;
const NEXT_COMMIT = /^(?:commit|From) [\da-f]{7,}\b/;

export interface FileDiff extends Span {
  /** Every name that the file has had, as the diff gives them. */
  paths: string[];
}

interface OpenDiff {
  diff: FileDiff;
  margin: number;
  isInHeader: boolean;
  /** With `--word-diff` and in a binary patch, lines have no marks, and only a hunk's counts say how far it may go. */
  linesLeft: { old: number; new: number; unmarked: number };
}

export function fileDiffsIn(text: string): FileDiff[] {
  if (!/diff -|\+\+\+ /.test(text)) return [];
  const lines = [...linesIn(text)];
  const diffs: FileDiff[] = [];
  let open: OpenDiff | undefined;
  for (const [index, { text: whole, start, end }] of lines.entries()) {
    const margin = START.exec(whole)?.[1]?.length;
    const says = (mark: string, ahead: number): boolean => lines[index + ahead]?.text.startsWith(mark, margin) === true;
    if (margin !== undefined && (says("diff -", 0) || (!open?.isInHeader && ["--- ", "+++ ", "@@ "].every(says)))) {
      open = { diff: { start, end, paths: [] }, margin, isInHeader: true, linesLeft: { old: 0, new: 0, unmarked: 0 } };
      diffs.push(open.diff);
    }
    if (open && takeLine(open, whole.slice(open.margin).trimEnd())) open.diff.end = end;
    else open = undefined;
  }
  return diffs.filter(({ paths }) => paths.length > 0);
}

/** Returns whether the line belongs to the diff. */
function takeLine(open: OpenDiff, line: string): boolean {
  const { linesLeft } = open;
  const hunk = HUNK.exec(line);
  if (hunk || line === "GIT binary patch") {
    const [old = 1, fresh = 1] = hunk ? [hunk[1], hunk[2]].map((count) => Number(count ?? 1)) : [Infinity, Infinity];
    Object.assign(open, { isInHeader: false, linesLeft: { old, new: fresh, unmarked: old + fresh } });
    return true;
  }
  if (NEXT_COMMIT.test(line)) return false;
  if (open.isInHeader) {
    open.diff.paths.push(...pathsIn(line));
    open.isInHeader = !line.startsWith("@@");
    return line.startsWith("diff -") || HEADER.test(line) || MARKED.test(line);
  }

  linesLeft.unmarked--;
  const isDue = linesLeft.unmarked >= 0 && (linesLeft.old > 0 || linesLeft.new > 0);
  // From here on, a line's first character says nothing of which side it is on.
  if (isDue && (!MARKED.test(line) || WORD_CHANGE.test(line))) linesLeft.old = Infinity;
  if (!MARKED.test(line)) return isDue;
  if (!line.startsWith("+")) linesLeft.old--;
  if (!line.startsWith("-")) linesLeft.new--;
  return true;
}

function pathsIn(line: string): string[] {
  const [, ...names] = NAMING.exec(line) ?? GIT_NAMING.exec(line) ?? [];
  const hasPrefix = !/^(?:rename|copy|diff --c)/.test(line);
  return names
    .map(unquoted)
    .filter((name) => name !== "/dev/null")
    .map((name) => (hasPrefix ? name.replace(/^[abciow12]\//, "") : name));
}

/** Git quotes a name that is not plain ASCII, with its bytes in octal. */
function unquoted(name: string): string {
  if (!name.startsWith('"')) return name;
  return name.slice(1, -1).replaceAll(/((?:\\[0-7]{3})+)|\\(.)/g, (_, bytes: string | undefined, character: string) =>
    bytes
      ? Buffer.from(
          bytes
            .slice(1)
            .split("\\")
            .map((byte) => parseInt(byte, 8)),
        ).toString()
      : character,
  );
}
