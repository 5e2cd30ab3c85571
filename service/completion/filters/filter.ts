import type { Formatting } from "../../protocol/completion";
import type { Excerpt } from "../excerpt";
import type { InsertionPoint } from "../../syntax/insertion-point";

/** Output on its way to becoming a suggestion. */
export interface Output {
  text: string;
  /** `open`: more may come. `cut-off`: a limit or doubt stopped it. `ended`: nothing further belongs to it. */
  state: "open" | "cut-off" | "ended";
}

export interface CursorContext extends Pick<Excerpt, "linesAbove" | "before" | "after" | "below" | "lineEnding"> {
  /** On a line of only indentation, that indentation. `before` is then empty, and output starts at column 0. */
  indentation: string;
  point: InsertionPoint;
  formatting?: Formatting;
  markerTexts: readonly string[];
  documentContains: (text: string) => boolean;
}

export type Filter = (draft: Output, around: CursorContext) => Output;

export function endAt(draft: Output, length: number): Output {
  return { ...draft, text: draft.text.slice(0, length), state: "ended" };
}

export interface Line {
  /** The line as it would stand in the document, so the first includes the text before the cursor. */
  text: string;
  /** Where it starts in the draft. */
  offset: number;
  isWhole: boolean;
}

export function linesOf(draft: Output, around: CursorContext): Line[] {
  let next = 0;
  return draft.text.split("\n").map((text, index, all) => {
    const offset = next;
    next += text.length + 1;
    const isWhole = index < all.length - 1 || draft.state !== "open";
    return { text: index === 0 ? around.before + text : text, offset, isWhole };
  });
}

/** Whether output from column 0 is indented less than the cursor is. */
export function stepsOut(text: string, { indentation }: CursorContext): boolean {
  return !text.startsWith(indentation);
}

export function isBlank(text: string): boolean {
  return text.trim() === "";
}
