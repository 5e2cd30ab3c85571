import type { Tab } from "./editor";

/** As the editor's accept-word command takes it: a word, or what comes before the next word on the line. */
const NEXT_WORD = /^\w+|^[^\w\n]+/;
/** Enter brings the next line's indentation with it. */
const NEXT_KEY = /^\n[ \t]*|^[^]/u;

export interface TypingEffort {
  /** With no suggestions at all. */
  keysUnaided: number;
  keysSaved: number;
  shown: number;
  /** Shown, and not wholly what the file goes on to say. */
  wrong: number;
}

/**
 * Types `text` from `from` up to `to`. It accepts a suggestion that is wholly right, or else its next word if that is,
 * and each of those is one key.
 */
export async function retype(
  tab: Pick<Tab, "ask" | "type">,
  text: string,
  from: number,
  to: number,
): Promise<TypingEffort> {
  const effort = { keysUnaided: keysFor(text.slice(from, to)), keysSaved: 0, shown: 0, wrong: 0 };
  for (let cursor = from; cursor < to;) {
    const { accepted = "", report } = await tab.ask();
    const isRight = text.startsWith(accepted);
    if (accepted !== "" && !report?.typedThrough) {
      effort.shown++;
      if (!isRight) effort.wrong++;
    }

    const left = text.slice(cursor, to);
    const offered = accepted.startsWith(text.slice(0, cursor)) ? accepted.slice(cursor) : "";
    const taken = isRight ? offered.slice(0, left.length) : (NEXT_WORD.exec(offered)?.[0] ?? "");
    const key = NEXT_KEY.exec(left)?.[0] ?? left;
    const typed = left.startsWith(taken) && taken.length > key.length ? taken : key;
    effort.keysSaved += keysFor(typed) - 1;
    await tab.type(typed);
    cursor += typed.length;
  }
  return effort;
}

function keysFor(text: string): number {
  return Array.from(text.replace(/\n[ \t]*/g, "\n")).length;
}
