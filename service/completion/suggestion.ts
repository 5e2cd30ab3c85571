// From a model's output to what the editor is sent.
import type { InlineCompletionItem } from "vscode-languageserver-protocol";
import type { Written } from "../backends/backend";
import type { CompletionReport } from "../protocol/completion";
import { MASK } from "../protocol/privacy";
import { isOnlyIndentation } from "./excerpt";
import { applyFilters } from "./filters";
import { isBlank, stepsOut, type CursorContext } from "./filters/filter";
import { repair } from "./repair";
import type { CompletionRequest } from "./request";
import type { Suggestion } from "./shown";

/** A shorter remnant of a doubtful suggestion saves no key. */
const REMNANT_CHARACTERS_MIN = 2;

/** Output may end in the middle of one. */
const MASK_START = MASK.slice(0, MASK.indexOf("_"));

/** Whether more output could no longer change the suggestion. */
export function isComplete(output: string, request: CompletionRequest, markerTexts: readonly string[]): boolean {
  return applyFilters(output, "open", surroundingsOf(request, markerTexts)).state === "ended";
}

/** Whether output that ended here would hold some text, but none that could be offered. */
export function isStranded(output: string, request: CompletionRequest, markerTexts: readonly string[]): boolean {
  const { text } = applyFilters(output, "cut-off", surroundingsOf(request, markerTexts));
  return (
    text.trim().length >= REMNANT_CHARACTERS_MIN && !suggestionOf({ output, ending: "doubt" }, request, markerTexts)
  );
}

export function suggestionOf(
  { output, ending }: Written,
  request: CompletionRequest,
  markerTexts: readonly string[],
): Suggestion | undefined {
  const around = surroundingsOf(request, markerTexts);
  const draft = applyFilters(output, ending === "natural" ? "ended" : "cut-off", around);
  // The model copies what it has read, and a mask is not code.
  if (draft.text.includes(MASK_START)) return undefined;
  const repaired = repair(draft.text, around, ending ?? "limit");
  const isRemnant = ending === "doubt" && !/\S.*\n/.test(output);
  if (!repaired || (isRemnant && repaired.text.trim().length < REMNANT_CHARACTERS_MIN)) return undefined;

  const text = repaired.text.replaceAll("\n", around.lineEnding);
  return stepsOut(text, around)
    ? { ...repaired, text, stepsOut: true }
    : { ...repaired, text: text.slice(around.indentation.length) };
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

function surroundingsOf(request: CompletionRequest, markerTexts: readonly string[]): CursorContext {
  const { excerpt, point, formatting, documentContains } = request;
  const { linesAbove, after, below, lineEnding } = excerpt;
  const [before, indentation] = isOnlyIndentation(excerpt) ? ["", excerpt.before] : [excerpt.before, ""];
  // Spelled out, since this runs for each token and spreading takes longer than most filters.
  return {
    linesAbove,
    before,
    after,
    below,
    lineEnding,
    indentation,
    point,
    formatting,
    documentContains,
    markerTexts,
  };
}
