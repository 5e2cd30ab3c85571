import { onlyClosers } from "./brackets";
import { type Excerpt, firstLineOf, linesOf } from "./excerpt";
import type { Draft } from "./filters/filter";

export type Suggestion = Omit<Draft, "state">;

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
    const isOnTheWay =
      this.result.startsWith(typed) && (this.suggestion.stepsOut === true || typed.startsWith(at.before));
    if (!isOnTheWay || !differsOnlyByClosers(now.after, at.after)) return undefined;

    const rest = this.result.slice(typed.length);
    const replaces = rest.endsWith(now.after) ? 0 : now.after.length;
    if (replaces > 0 && !isSubsequence(now.after, rest)) return undefined;
    const text = replaces > 0 ? rest : rest.slice(0, rest.length - now.after.length);
    return text.trim() === "" ? undefined : { text: text.replaceAll("\n", now.lineEnding), replaces };
  }
}

function differsOnlyByClosers(after: string, earlier: string): boolean {
  return onlyClosers(after.endsWith(earlier) ? after.slice(0, after.length - earlier.length) : after + earlier);
}

function isSubsequence(part: string, whole: string): boolean {
  let next = 0;
  return Array.from(part).every((character) => (next = whole.indexOf(character, next) + 1) > 0);
}
