// The privacy policy's masks, on the text of a prompt.
import { findCredentials, maskSpans } from "../privacy/credentials";
import { fileDiffsIn } from "../privacy/diffs";
import type { Excerpt } from "./excerpt";

/** Most keys change only the cursor's line, so what is above and below it is what the last key had. */
const last = { above: { lines: [] as string[], masked: [] as string[] }, below: { text: "", masked: "" } };

/** A diff, as in the message of `git commit -v`, may be of any file, and a key cannot wait to find out which. */
export function maskedForPrompt(text: string): string {
  return maskSpans(text, [...findCredentials(text), ...fileDiffsIn(text)]);
}

/** Undefined if a credential is at the cursor or after it on its line, where a suggestion could change it. */
export function maskedExcerpt(excerpt: Excerpt): Excerpt | undefined {
  const { linesAbove, before, after, below } = excerpt;
  if (linesAbove.length !== last.above.lines.length || linesAbove.some((line, at) => line !== last.above.lines[at]))
    last.above = { lines: linesAbove, masked: maskedForPrompt(linesAbove.join("\n")).split("\n", linesAbove.length) };
  if (below !== last.below.text) last.below = { text: below, masked: maskedForPrompt(below) };
  const [above, maskedBelow] = [last.above.masked, last.below.masked];
  const [nextWithBreak = "", next = ""] = /^\n([^\n]*)/.exec(maskedBelow) ?? [];

  // A name and its value may be on neighbouring lines.
  const upToCursor = `${above.at(-1) ?? ""}\n${before}`;
  const nearby = `${upToCursor}${after}\n${next}`;
  const spans = findCredentials(nearby);
  if (spans.length === 0) return { ...excerpt, linesAbove: above, below: maskedBelow };
  const lineEnd = upToCursor.length + after.length;
  if (spans.some(({ start, end }) => end >= upToCursor.length && start <= lineEnd)) return undefined;

  const [previous = "", line = "", maskedNext = ""] = maskSpans(nearby, spans).split("\n");
  return {
    ...excerpt,
    linesAbove: above.length > 0 ? above.with(-1, previous) : above,
    before: line.slice(0, line.length - after.length),
    below: nextWithBreak && `\n${maskedNext}${maskedBelow.slice(nextWithBreak.length)}`,
  };
}
