import type { Formatting } from "../../protocol/completion";
import type { InsertionPoint } from "../../syntax/insertion-point";
import type { Excerpt } from "../excerpt";

/** What the model has written, as the filters so far have left it. */
export interface Output {
  text: string;
  /** `open`: more may come. `cut-off`: a limit or low confidence stopped it. `ended`: it is complete. */
  state: "open" | "cut-off" | "ended";
}

/** The document around the cursor. */
export interface CursorContext extends Pick<Excerpt, "linesAbove" | "before" | "after" | "below" | "lineEnding"> {
  /** On a line of only indentation, that indentation. `before` is then empty, and output starts at column 0. */
  indentation: string;
  /** Reads the brackets and quotes of any text as they would be at the cursor, and judges whether it fits. */
  point: InsertionPoint;
  formatting?: Formatting;
  markerTexts: readonly string[];
  documentContains: (text: string) => boolean;
}

/** One rule. It also runs while the model is still writing, and ending the output then stops the model. */
export type Filter = (output: Output, around: CursorContext) => Output;

export function endAt(output: Output, length: number): Output {
  return { ...output, text: output.text.slice(0, length), state: "ended" };
}

export interface Line {
  /** The line as it would stand in the document, so the first includes the text before the cursor. */
  text: string;
  /** Where it starts in the output. */
  offset: number;
  /** False for a last line that the model may yet add to. */
  isWhole: boolean;
}

export function linesOf(output: Output, around: CursorContext): Line[] {
  let next = 0;
  return output.text.split("\n").map((text, index, all) => {
    const offset = next;
    next += text.length + 1;
    const isWhole = index < all.length - 1 || output.state !== "open";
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
