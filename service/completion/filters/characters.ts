import { endAt, type Filter, linesOf } from "./filter";

const MARKER_SHAPE = /<\|[a-z_]+\|>/g;
const FENCE = "```";
const CURSOR_MARKER = "<|cursor|>";

export const useLineFeeds: Filter = (draft) => ({ ...draft, text: draft.text.replaceAll("\r", "") });

/** Bytes that are no character, and control characters, mean that the model has lost its way. */
export const endAtBrokenCharacter: Filter = (draft) => {
  const broken = draft.text.search(/\uFFFD|[^\P{Cc}\t\n]/u);
  return broken < 0 ? draft : endAt(draft, broken);
};

export const removeCursorMarker: Filter = (draft, around) =>
  draft.text.includes(CURSOR_MARKER) && !around.documentContains(CURSOR_MARKER)
    ? { ...draft, text: draft.text.replaceAll(CURSOR_MARKER, "") }
    : draft;

export const endAtSpelledMarker: Filter = (draft, around) => {
  const { text } = draft;
  const offsets = [...around.markerTexts, ...(text.match(MARKER_SHAPE) ?? [])]
    .filter((marker) => text.includes(marker) && !around.documentContains(marker))
    .map((marker) => text.indexOf(marker));
  if (offsets.length > 0) return endAt(draft, Math.min(...offsets));

  const halfMarker = draft.state === "cut-off" ? text.search(/<\|[a-z_]*\|?$/) : -1;
  return halfMarker < 0 ? draft : endAt(draft, halfMarker);
};

/** A model that was taught to chat closes its code block, and goes on to explain. */
export const endAtFence: Filter = (draft, around) => {
  if (around.point.language.isProse || !draft.text.includes(FENCE)) return draft;
  const reading = around.point.read(draft.text);
  const fence = linesOf(draft, around).find(
    ({ text, offset }) => text.trimStart().startsWith(FENCE) && !reading.literalAt(offset),
  );
  return fence ? endAt(draft, fence.offset) : draft;
};
