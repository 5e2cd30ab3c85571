import { endAtBrokenCharacter, endAtFence, endAtSpelledMarker, removeCursorMarker, useLineFeeds } from "./characters";
import { endWithLineOrBlock } from "./extent";
import type { Output, Filter, CursorContext } from "./filter";
import { useFileIndentation } from "./indentation";
import { dropUnfinishedLine, endBeforeCopy, endBeforeLoneTry, endLoop, endRunaway } from "./length";
import { dropEcho, endBeforeRestOfLine, leadIntoWord, stayBetweenBars, stayInsideBrackets } from "./rest-of-line";

/** In the order that they run. To add a rule, write a `Filter` in this folder and list it here. */
const FILTERS: readonly Filter[] = [
  useLineFeeds,
  endAtBrokenCharacter,
  removeCursorMarker,
  endAtSpelledMarker,
  endAtFence,
  dropEcho,
  useFileIndentation,
  endWithLineOrBlock,
  leadIntoWord,
  endBeforeRestOfLine,
  stayInsideBrackets,
  stayBetweenBars,
  endBeforeCopy,
  endLoop,
  endRunaway,
  dropUnfinishedLine,
  endBeforeLoneTry,
];

/** Chooses the part of raw output that is worth offering. Whether that breaks the file is checked afterwards. */
export function applyFilters(raw: string, state: Output["state"], around: CursorContext): Output {
  // Output that leaves the cursor's line blank keeps its indentation.
  const text = around.indentation === "" ? raw : raw.replace(/^[ \t]*(?=\r?\n)/, around.indentation);
  return FILTERS.reduce((output, filter) => filter(output, around), { text, state });
}
