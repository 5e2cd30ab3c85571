import { type ChangeDesc, ChangeSet, type Text } from "@codemirror/state";
import type { Span } from "../syntax/parsers";
import type { Revision } from "../workspace/documents";
import { type Change, extentOf, occurrencesOf, textIn, touches, wholeLines, wholeWords } from "./changes";

/** Enough to carry a rename through a long file. Each costs only the nodes of the rope that it replaced. */
const EDITS_MAX = 256;
/** Typing on beyond this starts another edit. */
const JOINED_CHARACTERS_MAX = 1000;
/** A larger change is a reload or a formatter's, after which nothing earlier says what comes next. */
const CHANGED_CHARACTERS_MAX = 20_000;
/** How far back Undo is recognised. */
const UNDONE_EDITS_MAX = 8;
/** The cursor passes these without a change, since the editor has typed them. */
const CLOSERS = /^[)\]}>"'`]*/;

/** What the user did at one place, or with several cursors at once. A key that joins it makes a new object. */
export interface Edit {
  /** The same object for as long as keys join the edit, so it can stand for the edit in a cache. */
  readonly before: Text;
  readonly after: Text;
  readonly changes: ChangeSet;
  /** Where in `after` a key would join it. */
  readonly cursors: readonly Span[];
}

/** One document's recent edits. It is kept in memory only. */
export class EditHistory {
  /** The oldest first. The list is replaced and never changed, so a reader can keep it across an `await`. */
  edits: readonly Edit[] = [];

  /** Takes one message's changes, and returns them as they were applied. */
  record(revisions: readonly Revision[]): ChangeDesc[] {
    // An editor sends the changes of several cursors from the bottom up, so that none moves the others.
    const areAtOnce = revisions.every(({ from, to }, index) => {
      const below = revisions[index - 1]?.from ?? Infinity;
      return from < below && to <= below;
    });
    const keys = areAtOnce ? [revisions] : revisions.map((revision) => [revision]);
    return keys.flatMap((key) => this.add(key) ?? []);
  }

  /** The next key starts another edit, wherever it is. */
  endEdit(): void {
    const latest = this.edits.at(-1);
    if (latest) this.edits = this.edits.with(-1, { ...latest, cursors: [] });
  }

  private add(revisions: readonly Revision[]): ChangeDesc | undefined {
    const before = revisions[0]?.before.text;
    const after = revisions.at(-1)?.after.text;
    if (!before || !after) return undefined;
    const sent = revisions.map(changeOf).reverse();
    const made = sent.map((change) => narrowed(before, change));
    const changes = ChangeSet.of(made, before.length, "\n");
    if (changes.empty) return changes;

    const key = { before, after, changes, cursors: cursorsAfter(made, after) };
    const latest = this.edits.at(-1);
    const undone = this.edits.slice(-UNDONE_EDITS_MAX).find((edit) => isSameText(edit.before, after));
    if (sizeOf(changes) > CHANGED_CHARACTERS_MAX) this.edits = [];
    else if (undone) this.edits = this.edits.slice(0, this.edits.indexOf(undone));
    else if (latest && continues(latest, made)) this.edits = this.edits.with(-1, joined(latest, key));
    else this.edits = [...this.edits.slice(1 - EDITS_MAX), key];
    return changes;
  }
}

/** What an edit replaced in `before`, and what stands for that in `after`. */
export interface Region {
  old: Span;
  fresh: Span;
}

export function regionsOf({ changes }: Pick<Edit, "changes">): Region[] {
  const regions: Region[] = [];
  changes.iterChangedRanges((from, to, freshFrom, freshTo) =>
    regions.push({ old: { from, to }, fresh: { from: freshFrom, to: freshTo } }),
  );
  return regions;
}

/** The whole lines from an edit's first change to its last. */
export function linesOf(edit: Edit): Region {
  const regions = regionsOf(edit);
  return {
    old: wholeLines(edit.before, extentOf(regions.map(({ old }) => old))),
    fresh: wholeLines(edit.after, extentOf(regions.map(({ fresh }) => fresh))),
  };
}

/** Whether an edit writes a word anew. */
export function typesWord(edit: Edit, word: string): boolean {
  const { old, fresh } = linesOf(edit);
  return occurrencesOf(word, edit.after, fresh).length > occurrencesOf(word, edit.before, old).length;
}

/** Where a span of the text before `edits` is after them. What was typed at its ends is not part of it. */
export function spanAfter(edits: readonly Edit[], span: Span): Span {
  let { from, to } = span;
  for (const { changes } of edits) {
    from = changes.mapPos(from, from < to ? 1 : -1);
    to = Math.max(from, changes.mapPos(to, -1));
  }
  return { from, to };
}

/** Joins edits that follow each other on one line, such as the two halves of a wrapping call, if `mayJoin` allows. */
export function joinedByLine(edits: readonly Edit[], mayJoin: (one: Edit, next: Edit) => boolean = () => true): Edit[] {
  const lines: Edit[] = [];
  for (const edit of edits) {
    const last = lines.at(-1);
    const { old } = linesOf(edit);
    const lastLines = last && linesOf(last).fresh;
    const isSameLine = lastLines?.from === old.from && lastLines.to === old.to;
    if (last && isSameLine && mayJoin(last, edit)) lines[lines.length - 1] = joined(last, edit);
    else lines.push(edit);
  }
  return lines;
}

function joined(edit: Edit, next: Edit): Edit {
  return { ...next, before: edit.before, changes: edit.changes.compose(next.changes) };
}

function continues({ changes, cursors }: Edit, made: readonly Change[]): boolean {
  const isAtCursor = (change: Change): boolean => cursors.some((cursor) => touches(cursor, change));
  return sizeOf(changes) <= JOINED_CHARACTERS_MAX && made.every(isAtCursor);
}

function cursorsAfter(made: readonly Change[], after: Text): Span[] {
  let shift = 0;
  return made.map(({ from, to, insert }) => {
    const end = from + shift + insert.length;
    shift += insert.length - (to - from);
    // The editor may have typed a closer too, and left the cursor before it.
    const word = wholeWords(after, { from: insert.length === 2 ? end - 1 : end, to: end });
    const closers = CLOSERS.exec(after.sliceString(end, end + 8))?.[0] ?? "";
    return { from: word.from, to: Math.max(word.to, end + closers.length) };
  });
}

function changeOf({ before, after, from, to }: Revision): Change {
  return { from, to, insert: after.text.sliceString(from, to + after.text.length - before.text.length) };
}

/** Some clients send a whole line, or the whole text, for each key. */
function narrowed(text: Text, change: Change): Change {
  const { from, to, insert } = change;
  const old = textIn(text, change);
  const shorter = Math.min(old.length, insert.length);
  let [start, end] = [0, 0];
  while (start < shorter && old[start] === insert[start]) start++;
  while (start + end < shorter && old[old.length - 1 - end] === insert[insert.length - 1 - end]) end++;
  return { from: from + start, to: to - end, insert: insert.slice(start, insert.length - end) };
}

function sizeOf(changes: ChangeSet): number {
  return regionsOf({ changes }).reduce((sum, { old, fresh }) => sum + old.to - old.from + fresh.to - fresh.from, 0);
}

function isSameText(one: Text, other: Text): boolean {
  return one.length === other.length && one.eq(other);
}
