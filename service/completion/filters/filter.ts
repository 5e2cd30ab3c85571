import type { Formatting } from "../../protocol/completion";
import type { Excerpt } from "../excerpt";
import { kindAt, type Literal, type Syntax } from "../syntax/syntax";

/** Output on its way to becoming a suggestion. */
export interface Draft {
  text: string;
  /** `open`: more may come. `cut-off`: a limit or doubt stopped it. `ended`: nothing further belongs to it. */
  state: "open" | "cut-off" | "ended";
  /** How many characters after the cursor it takes the place of. */
  replaces: number;
  /** Whether it also takes the place of the indentation before the cursor. */
  stepsOut?: boolean;
}

export interface Surroundings extends Pick<Excerpt, "linesAbove" | "before" | "after" | "below" | "lineEnding"> {
  syntax: Syntax;
  formatting?: Formatting;
  markerTexts: readonly string[];
  documentContains: (text: string) => boolean;
}

export type Filter = (draft: Draft, around: Surroundings) => Draft;

export function endAt(draft: Draft, length: number): Draft {
  return { ...draft, text: draft.text.slice(0, length), state: "ended" };
}

export interface Line {
  /** The line as it would stand in the document, so the first includes the text before the cursor. */
  text: string;
  /** Where it starts in the draft. */
  offset: number;
  isWhole: boolean;
}

export function linesOf(draft: Draft, around: Surroundings): Line[] {
  let next = 0;
  return draft.text.split("\n").map((text, index, all) => {
    const offset = next;
    next += text.length + 1;
    const isWhole = index < all.length - 1 || draft.state !== "open";
    return { text: index === 0 ? around.before + text : text, offset, isWhole };
  });
}

/** Looks up offsets in the draft. It parses on the first look, which most drafts never need. */
export function kindOfLiteralAt(
  draft: Pick<Draft, "text">,
  { linesAbove, before, syntax }: Pick<Surroundings, "linesAbove" | "before" | "syntax">,
): (offset: number) => Literal["kind"] | undefined {
  let parsed: { start: number; literals: Literal[] } | undefined;
  return (offset) => {
    if (!parsed) {
      const lead = [...linesAbove, before].join("\n");
      parsed = { start: lead.length, literals: syntax.literalsIn(lead + draft.text) };
    }
    return kindAt(parsed.literals, parsed.start + offset);
  };
}

export function isBlank(text: string): boolean {
  return text.trim() === "";
}
