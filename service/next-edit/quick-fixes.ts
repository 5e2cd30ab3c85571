import type { QuickFix } from "../protocol/next-edit";
import type { Document } from "../workspace/document";
import { changedText, changesBetween, extentOf, textIn, wholeWords } from "./changes";
import type { Offer } from "./offer";

/** More than this cannot be taken in at a glance, and Tab must not apply what has not been read. */
const LINES_MAX = 20;
const CHARACTERS_MAX = 2000;

/** Undefined for a fix that is too large or scattered, or that changes nothing. */
export function offerOf({ title, edits }: QuickFix, document: Document): Offer | undefined {
  const { text } = document;
  const given = edits
    .map(({ range, newText }) => ({ ...document.spanOf(range), insert: newText.replaceAll(/\r\n?/g, "\n") }))
    .sort((a, b) => a.from - b.from);
  const span = wholeWords(text, extentOf(given));
  const size = given.reduce((sum, { insert }) => sum + insert.length, span.to - span.from);
  const overlap = given.some(({ from }, index) => from < (given[index - 1]?.to ?? 0));
  if (overlap || size > CHARACTERS_MAX) return undefined;

  const [old, fresh] = [textIn(text, span), changedText(text, given, span)];
  if ([old, fresh].some((each) => each.split("\n").length > LINES_MAX)) return undefined;
  // A line that is added is clearer whole than matched word by word with its neighbour.
  const changes = given.every(({ from, to }) => from === to) ? given : changesBetween(old, fresh, span.from);
  return old === fresh ? undefined : { source: "quick-fix", title, changes };
}
