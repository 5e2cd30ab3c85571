// From a model's output to what the editor is sent.
import type { InlineCompletionItem } from "vscode-languageserver-protocol";
import type { CompletionReport } from "../protocol/completion";
import { MASK } from "../protocol/privacy";
import { refine } from "./filters";
import { type Draft, isBlank } from "./filters/filter";
import type { CompletionRequest } from "./request";
import type { Suggestion } from "./shown";

/** A shorter remnant of a doubtful suggestion saves no key. */
const REMNANT_CHARACTERS_MIN = 2;

/** Output may end in the middle of one. */
const MASK_START = MASK.slice(0, MASK.indexOf("_"));

export interface Written {
  output: string;
  ending?: "natural" | "limit" | "doubt";
}

/** Whether more output could no longer change the suggestion. */
export function isComplete(output: string, request: CompletionRequest, markerTexts: readonly string[]): boolean {
  return refineFor(output, "open", request, markerTexts).state === "ended";
}

/** Output that ends at a doubted token, cut back so that it ends between words. */
export function cutBefore(doubted: string, output: string): string {
  // The line feed shows that the line before it is whole.
  if (doubted.startsWith("\n")) return `${output}\n`;
  // Beyond ASCII anything counts as a letter, since a token may hold only part of one.
  return /^[\w\P{ASCII}]/u.test(doubted) ? output.replace(/[\p{L}\p{M}\p{N}_]+$/u, "") : output;
}

export function suggestionOf(
  { output, ending }: Written,
  request: CompletionRequest,
  markerTexts: readonly string[],
): Suggestion | undefined {
  const draft = refineFor(output, ending === "natural" ? "ended" : "cut-off", request, markerTexts);
  // The model copies what it has read, and a mask is not code.
  if (draft.text.includes(MASK_START)) return undefined;
  return draft.text.trim().length >= (ending === "doubt" ? REMNANT_CHARACTERS_MIN : 1) ? draft : undefined;
}

export function itemOf({ text, replaces, stepsOut }: Suggestion, { assumed }: CompletionRequest): InlineCompletionItem {
  const { start, end } = assumed.range;
  return {
    insertText: stepsOut ? text : assumed.text + text,
    range: {
      start: stepsOut ? { line: start.line, character: 0 } : start,
      end: { line: end.line, character: end.character + replaces },
    },
  };
}

export function reasonWithheld({ ending, output }: Written): CompletionReport["withheld"] {
  if (ending === "doubt") return "unsure";
  return isBlank(output) ? "nothing-to-add" : "does-not-fit";
}

function refineFor(
  output: string,
  state: Draft["state"],
  request: CompletionRequest,
  markerTexts: readonly string[],
): Draft {
  const { excerpt, syntax, formatting, documentContains } = request;
  return refine(output, state, { ...excerpt, syntax, formatting, documentContains, markerTexts });
}
