import {
  endAtBrokenCharacter,
  endAtSpelledMarker,
  removeCursorMarker,
  trimEnd,
  useFileLineEnding,
  useLineFeeds,
} from "./characters";
import type { Draft, Filter, Surroundings } from "./filter";
import { dropUnfinishedLine, endBeforeCopy, endLoop, endWithBlock, oneLineUnlessStartingBlock } from "./length";
import { endBeforeRestOfLine, leadIntoWord, mergeClosers, stayInsideBrackets } from "./rest-of-line";

const FILTERS: readonly Filter[] = [
  useLineFeeds,
  endAtBrokenCharacter,
  removeCursorMarker,
  endAtSpelledMarker,
  oneLineUnlessStartingBlock,
  leadIntoWord,
  endBeforeRestOfLine,
  stayInsideBrackets,
  endWithBlock,
  endBeforeCopy,
  endLoop,
  dropUnfinishedLine,
  trimEnd,
  mergeClosers,
  useFileLineEnding,
];

/** Turns raw output into a suggestion. Empty text means that there is none. */
export function refine(text: string, state: Draft["state"], around: Surroundings): Draft {
  return FILTERS.reduce<Draft>((draft, filter) => filter(draft, around), { text, state, replaces: 0 });
}
