import { indentationOf } from "../syntax/indentation";
import type { Insertion } from "../syntax/insertion-point";
import { type Excerpt, firstLineOf, linesOf, onlyClosers } from "./excerpt";

/** What editors close besides brackets and quotes. */
const OTHER_CLOSERS = /<\/[^<>\s]*>|\\[)\]]|[>$*]/g;

export interface Suggestion extends Insertion {
  /** Whether it also takes the place of all that is before the cursor on its line, to indent it less. */
  stepsOut?: boolean;
}

/** The last suggestion in a document, kept as the text that accepting it would give. */
export class Shown {
  /** From the start of the cursor's line to its end. */
  private readonly result: string;

  constructor(
    private readonly at: Excerpt,
    private readonly suggestion: Suggestion,
  ) {
    const { text, replaces, stepsOut } = suggestion;
    this.result = (stepsOut ? "" : at.before) + text.replaceAll(at.lineEnding, "\n") + at.after.slice(replaces);
  }

  /** What is left of it, if all that has happened since is that some of it was typed, accepted or auto-closed. */
  restAt(now: Excerpt): Suggestion | undefined {
    const { at } = this;
    const first = Math.max(firstLineOf(at), firstLineOf(now));
    if (now.line < at.line || first > at.line || now.below !== at.below) return undefined;
    if (linesOf(now, first, at.line) !== linesOf(at, first)) return undefined;

    const typed = linesOf(now, at.line) + now.before;
    if (typed === at.before && now.after === at.after) return this.suggestion;
    // Typing or accepting part of a line that steps out leaves it too deep, until the rest is accepted.
    const isTooDeep = this.suggestion.stepsOut === true && !this.result.startsWith(typed);
    const done = isTooDeep ? indentationOf(this.result) + typed.trimStart() : typed;
    const isOnTheWay =
      this.result.startsWith(done) && (this.suggestion.stepsOut === true || typed.startsWith(at.before));
    if (!isOnTheWay || (isTooDeep && now.line > at.line) || !differsOnlyByClosers(now.after, at.after))
      return undefined;

    const rest = this.result.slice(done.length);
    const replaces = rest.endsWith(now.after) ? 0 : now.after.length;
    if (replaces > 0 && !isSubsequence(now.after, rest)) return undefined;
    const text = replaces > 0 ? rest : rest.slice(0, rest.length - now.after.length);
    if (text.trim() === "") return undefined;
    return isTooDeep
      ? { text: done + text, replaces, stepsOut: true }
      : { text: text.replaceAll("\n", now.lineEnding), replaces };
  }
}

function differsOnlyByClosers(after: string, earlier: string): boolean {
  const difference = after.endsWith(earlier) ? after.slice(0, after.length - earlier.length) : after + earlier;
  return onlyClosers(difference.replace(OTHER_CLOSERS, ""));
}

function isSubsequence(part: string, whole: string): boolean {
  let next = 0;
  return Array.from(part).every((character) => (next = whole.indexOf(character, next) + 1) > 0);
}
