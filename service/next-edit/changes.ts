// Text as words and symbols, and what differs between two texts in those terms.
import { ChangeSet, type Text } from "@codemirror/state";
import { diffArrays } from "diff";
import type { Span } from "../syntax/parsers";

const LETTER = String.raw`[\p{L}\p{M}\p{N}_$]`;
/** A line break is one token with the indentation after it, and so is a sign of equality. */
const TOKEN = new RegExp(String.raw`${LETTER}+|\n[ \t]*|[ \t]+|[=!]==?|[^]`, "gu");
const STARTS_WORD = new RegExp(`^${LETTER}+`, "u");
const ENDS_WORD = new RegExp(`(?<!${LETTER})${LETTER}+$`, "u");
const WORD_CHARACTERS_MAX = 200;
/** A diff's time grows with the square of the tokens that differ. Beyond this many, texts count as wholly different. */
const DIFFERENT_TOKENS_MAX = 300;

export interface Change extends Span {
  insert: string;
}

export function tokensOf(text: string): string[] {
  return text.match(TOKEN) ?? [];
}

export function isWord(token: string): boolean {
  return STARTS_WORD.test(token);
}

export function withoutSpace(text: string): string {
  return text.replace(/\s+/g, "");
}

/** The span, with the rest of the words that its ends touch. */
export function wholeWords(text: Text, { from, to }: Span): Span {
  const before = ENDS_WORD.exec(text.sliceString(Math.max(0, from - WORD_CHARACTERS_MAX), from))?.[0] ?? "";
  const after = STARTS_WORD.exec(text.sliceString(to, to + WORD_CHARACTERS_MAX))?.[0] ?? "";
  return { from: from - before.length, to: to + after.length };
}

/** The span, with the rest of its first and last lines. */
export function wholeLines(text: Text, { from, to }: Span): Span {
  return { from: text.lineAt(from).from, to: text.lineAt(to).to };
}

/** The span's lines, and one more on each side. */
export function withNeighbours(text: Text, span: Span): Span {
  const { from, to } = wholeLines(text, span);
  return wholeLines(text, { from: Math.max(0, from - 1), to: Math.min(text.length, to + 1) });
}

export function textIn(text: Text, { from, to }: Span): string {
  return text.sliceString(from, to);
}

export function touches(one: Span, other: Span): boolean {
  return one.from <= other.to && other.from <= one.to;
}

/** From the first's start to the last's end. */
export function extentOf(spans: readonly Span[]): Span {
  return { from: spans[0]?.from ?? 0, to: spans.at(-1)?.to ?? 0 };
}

/** Where `word` stands as a whole word within `span`. */
export function occurrencesOf(word: string, text: Text, span: Span): number[] {
  return wordsIn(textIn(text, span), word, span.from);
}

/** The same in a string that starts at `offset`. */
export function wordsIn(searched: string, word: string, offset: number): number[] {
  const found: number[] = [];
  for (let at = searched.indexOf(word); at >= 0; at = searched.indexOf(word, at + word.length)) {
    if (!isLetterAt(searched, at - 1) && !isLetterAt(searched, at + word.length)) found.push(offset + at);
  }
  return found;
}

/** Half of a surrogate pair counts as a letter. The test for any script is slow, and most text does not need it. */
function isLetterAt(text: string, at: number): boolean {
  const character = text.charAt(at);
  return character < "\x80" ? /[\w$]/.test(character) : isWord(character) || /\p{Cs}/u.test(character);
}

/** The changes of whole tokens that turn `old` into `fresh`, in order. `old` starts at `offset`. */
export function changesBetween(old: string, fresh: string, offset: number = 0): Change[] {
  const parts = diffArrays(tokensOf(old), tokensOf(fresh), { maxEditLength: DIFFERENT_TOKENS_MAX });
  if (!parts) return [{ from: offset, to: offset + old.length, insert: fresh }];
  const changes: Change[] = [];
  let open: Change | undefined;
  for (const { added, removed, value } of parts) {
    const text = value.join("");
    if (!added && !removed) open = undefined;
    else if (!open) changes.push((open = { from: offset, to: offset, insert: "" }));
    if (!added) offset += text.length;
    if (open) Object.assign(open, { to: offset, insert: added ? open.insert + text : open.insert });
  }
  return changes;
}

/** What `span` becomes. It holds all of `changes`. */
export function changedText(text: Text, changes: readonly Change[], span: Span = extentOf(changes)): string {
  const set = ChangeSet.of(changes, text.length, "\n");
  return set.apply(text).sliceString(span.from, span.to + set.newLength - set.length);
}
