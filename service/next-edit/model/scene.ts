// What a model is shown of a document and its history. It holds still while the user types, so that a key recomputes little.
import type { Text } from "@codemirror/state";
import { maskedForPrompt } from "../../completion/masking";
import type { Span } from "../../syntax/parsers";
import { textIn, wholeLines, withNeighbours } from "../changes";
import { type Edit, joinedByLine, regionsOf } from "../history";
import type { Moment } from "../offer";

/** Sweep was trained on this many on each side of the cursor, and Zeta on about as many tokens. */
const WINDOW_LINES = 10;
/** Typing may stretch a window to this many lines before it is chosen again. */
const WINDOW_LINES_MAX = 30;
const WINDOW_CHARACTERS_MAX = 3000;
const ABOVE = { lines: 40, characters: 1600 };
const BELOW = { lines: 20, characters: 600 };
/** The cursor may move this far before the context is chosen again. */
const CONTEXT_DRIFT_LINES = 30;
const EDITS_SEARCHED = 32;
/** When the history outgrows this, it is cut to half, so that its start seldom moves. */
const HISTORY_CHARACTERS_MAX = 2000;

/** One run of changed lines. `line` counts from 1. */
export interface Diff {
  line: number;
  old: string[];
  fresh: string[];
}

/** All text is whole lines, each with its line break, and has its credentials masked. */
export interface Scene {
  path: string;
  /** The file around the window, as it was at some time since the first of `earlier`. */
  context: string;
  /** The oldest first. */
  earlier: Diff[];
  latest?: Diff;
  /** The window before the latest edit. */
  original: string;
  above: string;
  window: string;
  below: string;
  /** In `window`. */
  cursor: number;
  /** Of the window in the document, without its last line break. */
  span: Span;
}

/** One document's scenes. */
export class Scenes {
  private anchor?: { firstEdit?: Text; line: number; context: string };
  /** In the text before the edit under way. */
  private window?: { before: Text; span: Span };

  /** Undefined where the lines are too long, or the cursor's holds a credential. */
  at({ document: { text }, edits: all, cursor }: Moment, path: string): Scene | undefined {
    const edits = sinceLastCredential(joinedByLine(all.slice(-EDITS_SEARCHED)));
    const latest = edits.at(-1);
    const before = latest?.before ?? text;
    const window = this.windowAt(cursor, text, latest);
    const [old, span] =
      cursor < text.length
        ? [withoutEnd(window.old, before), withoutEnd(window.span, text)]
        : [window.old, window.span];
    if (Math.max(span.to - span.from, old.to - old.from) > WINDOW_CHARACTERS_MAX) return undefined;

    const now = maskedAround(text, span);
    const { number, from, text: line } = text.lineAt(cursor);
    const lines = now.window.split("\n");
    const row = number - text.lineAt(span.from).number;
    if (lines[row] !== line) return undefined;
    const was = maskedAround(before, old);
    return {
      ...now,
      ...this.anchored(edits, number, was.above + was.window + was.below),
      path,
      latest: latest && diffsOf(latest)[0],
      original: was.window,
      cursor: lines.slice(0, row).reduce((sum, { length }) => sum + length + 1, cursor - from),
      span,
    };
  }

  private windowAt(cursor: number, text: Text, latest: Edit | undefined): { old: Span; span: Span } {
    const { number } = text.lineAt(cursor);
    const linesAround = (whole: Text, line: number): Span => ({
      from: whole.line(Math.max(1, line - WINDOW_LINES)).from,
      to: whole.line(Math.min(whole.lines, line + WINDOW_LINES)).to,
    });
    if (!latest) return { old: linesAround(text, number), span: linesAround(text, number) };

    if (this.window?.before === latest.before) {
      const old = this.window.span;
      const span = wholeLines(text, {
        from: latest.changes.mapPos(old.from, -1),
        to: latest.changes.mapPos(old.to, 1),
      });
      const lineCount = text.lineAt(span.to).number - text.lineAt(span.from).number;
      if (span.from <= cursor && cursor <= span.to && lineCount < WINDOW_LINES_MAX) return { old, span };
    }
    const span = linesAround(text, number);
    const undone = latest.changes.invertedDesc;
    const old = wholeLines(latest.before, { from: undone.mapPos(span.from, -1), to: undone.mapPos(span.to, 1) });
    this.window = { before: latest.before, span: old };
    return { old, span };
  }

  /** The context, and the edits before the latest. Until the anchor moves, a new edit only adds to their end. */
  private anchored(edits: readonly Edit[], line: number, context: string): Pick<Scene, "context" | "earlier"> {
    const diffsFrom = (first: number): Diff[] => edits.slice(first, -1).flatMap(diffsOf);
    const sizeFrom = (first: number): number =>
      diffsFrom(first).reduce((sum, { old, fresh }) => sum + [...old, ...fresh].join("\n").length, 0);
    let first = edits.findIndex(({ before }) => before === this.anchor?.firstEdit);
    const isNear = this.anchor && Math.abs(this.anchor.line - line) <= CONTEXT_DRIFT_LINES;
    if (!this.anchor || !isNear || first < 0 || sizeFrom(first) > HISTORY_CHARACTERS_MAX) {
      first = Math.max(0, edits.length - EDITS_SEARCHED / 4);
      while (sizeFrom(first) > HISTORY_CHARACTERS_MAX / 2) first++;
      this.anchor = { firstEdit: edits[first]?.before, line, context };
    }
    return { context: this.anchor.context, earlier: diffsFrom(first) };
  }
}

/**
 * A secret that was pasted before it was named, or is half deleted, looks like no secret. So a model sees nothing from
 * before the last edit that touched one.
 */
function sinceLastCredential(edits: readonly Edit[]): readonly Edit[] {
  return edits.slice(edits.findLastIndex(touchesCredential) + 1);
}

function touchesCredential(edit: Edit): boolean {
  const holdsOne = (text: Text, span: Span): boolean => {
    // A name and its value may be on neighbouring lines.
    const lines = textIn(text, withNeighbours(text, span));
    return lines.length > WINDOW_CHARACTERS_MAX || maskedForPrompt(lines) !== lines;
  };
  return regionsOf(edit).some(({ old, fresh }) => holdsOne(edit.before, old) || holdsOne(edit.after, fresh));
}

function diffsOf(edit: Edit): Diff[] {
  const diffs = new Map<number, Diff>();
  for (const region of regionsOf(edit)) {
    const old = wholeLines(edit.before, region.old);
    const fresh = wholeLines(edit.after, region.fresh);
    const line = edit.after.lineAt(fresh.from).number;
    diffs.set(line, { line, old: textIn(edit.before, old).split("\n"), fresh: textIn(edit.after, fresh).split("\n") });
  }
  return [...diffs.values()];
}

/** What follows a file's last line break is no line. */
function withoutEnd({ from, to }: Span, text: Text): Span {
  return { from, to: from < to && to === text.length && endsInBreak(text) ? to - 1 : to };
}

function endsInBreak(text: Text): boolean {
  return text.line(text.lines).length === 0;
}

/** They are masked together, since a credential may span their edges. Masking leaves every line where it was. */
function maskedAround(text: Text, window: Span): Pick<Scene, "above" | "window" | "below"> {
  const first = text.lineAt(window.from).number;
  const last = text.lineAt(window.to).number;
  let top = Math.max(1, first - ABOVE.lines);
  while (window.from - text.line(top).from > ABOVE.characters) top++;
  let bottom = Math.min(Math.max(last, text.lines - Number(endsInBreak(text))), last + BELOW.lines);
  while (text.line(bottom).to - window.to > BELOW.characters) bottom--;

  const lines = maskedForPrompt(text.sliceString(text.line(top).from, text.line(bottom).to)).split("\n");
  const joined = (from: number, to: number): string =>
    lines
      .slice(from - top, to - top)
      .map((line) => `${line}\n`)
      .join("");
  return { above: joined(top, first), window: joined(first, last + 1), below: joined(last + 1, bottom + 1) };
}
