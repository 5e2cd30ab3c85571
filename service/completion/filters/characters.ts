import { endAt, type Filter, linesOf } from "./filter";

const MARKER_SHAPE = /<\|[a-z_]+\|>/g;
const FENCE = "```";
const CURSOR_MARKER = "<|cursor|>";

export const useLineFeeds: Filter = (output) => ({ ...output, text: output.text.replaceAll("\r", "") });

/** Bytes that are no character, and control characters, mean that the model has lost its way. */
export const endAtBrokenCharacter: Filter = (output) => {
  const broken = output.text.search(/\uFFFD|[^\P{Cc}\t\n]/u);
  return broken < 0 ? output : endAt(output, broken);
};

export const removeCursorMarker: Filter = (output, around) =>
  output.text.includes(CURSOR_MARKER) && !around.documentContains(CURSOR_MARKER)
    ? { ...output, text: output.text.replaceAll(CURSOR_MARKER, "") }
    : output;

/**
 * A model may spell a special token such as `<|endoftext|>` as text. It counts as one, unless the file has that text.
 */
export const endAtSpelledMarker: Filter = (output, around) => {
  const { text } = output;
  const offsets = [...around.markerTexts, ...(text.match(MARKER_SHAPE) ?? [])]
    .filter((marker) => text.includes(marker) && !around.documentContains(marker))
    .map((marker) => text.indexOf(marker));
  if (offsets.length > 0) return endAt(output, Math.min(...offsets));

  const halfMarker = output.state === "cut-off" ? text.search(/<\|[a-z_]*\|?$/) : -1;
  return halfMarker < 0 ? output : endAt(output, halfMarker);
};

/** A model that was taught to chat closes its code block, and goes on to explain. */
export const endAtFence: Filter = (output, around) => {
  if (around.point.language.isProse || !output.text.includes(FENCE)) return output;
  const reading = around.point.read(output.text);
  const fence = linesOf(output, around).find(
    ({ text, offset }) => text.trimStart().startsWith(FENCE) && !reading.literalAt(offset),
  );
  return fence ? endAt(output, fence.offset) : output;
};
