import {
  endAtBrokenCharacter,
  endAtFence,
  endAtSpelledMarker,
  removeCursorMarker,
  trimEnd,
  useFileLineEnding,
  useLineFeeds,
} from "./characters";
import { type Draft, type Filter, isBlank, type Surroundings } from "./filter";
import { useFileIndentation } from "./indentation";
import {
  dropUnfinishedLine,
  endBeforeCopy,
  endLoop,
  endRunaway,
  endWithBlock,
  oneLineUnlessStartingBlock,
} from "./length";
import {
  dropEcho,
  endBeforeRestOfLine,
  endBeforeUnclosed,
  leadIntoWord,
  mergeClosers,
  stayInsideBrackets,
} from "./rest-of-line";

const FILTERS: readonly Filter[] = [
  useLineFeeds,
  endAtBrokenCharacter,
  removeCursorMarker,
  endAtSpelledMarker,
  endAtFence,
  dropEcho,
  oneLineUnlessStartingBlock,
  useFileIndentation,
  leadIntoWord,
  endBeforeRestOfLine,
  stayInsideBrackets,
  endWithBlock,
  endBeforeCopy,
  endLoop,
  endRunaway,
  dropUnfinishedLine,
  endBeforeUnclosed,
  trimEnd,
  mergeClosers,
  useFileLineEnding,
];

/** On such a line the model is asked from column 0, so that it is free to step out of the block. */
export function isOnlyIndentation({ before, after }: Pick<Surroundings, "before" | "after">): boolean {
  return before !== "" && isBlank(before) && isBlank(after);
}

/** Turns raw output into a suggestion. Empty text means that there is none. */
export function refine(text: string, state: Draft["state"], around: Surroundings): Draft {
  if (!isOnlyIndentation(around)) return applyFilters({ text, state, replaces: 0 }, around);
  const indentation = around.before;
  const fromColumnZero = text.replace(/^[ \t]*(?=\r?\n)/, indentation);
  const stepsOut = fromColumnZero.search(/\S/) < indentation.length;
  const draft = applyFilters({ text: fromColumnZero, state, replaces: 0, stepsOut }, { ...around, before: "" });
  return draft.text.startsWith(indentation)
    ? { ...draft, text: draft.text.slice(indentation.length), stepsOut: false }
    : { ...draft, stepsOut: true };
}

function applyFilters(raw: Draft, around: Surroundings): Draft {
  return FILTERS.reduce((draft, filter) => filter(draft, around), raw);
}
