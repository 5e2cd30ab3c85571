import { endsUnspaced, startingWordOf } from "../../syntax/words";
import { endAt, type Filter, isBlank } from "./filter";

/** Anything shorter may well come twice, as in `m = [[`. */
const ECHO_CHARACTERS_MIN = 8;

export const dropEcho: Filter = (draft, { before }) => {
  const typed = before.trimStart();
  const text = draft.text.replace(/^[ \t]+/, "");
  if (typed.length < ECHO_CHARACTERS_MIN) return draft;
  if (text.startsWith(typed)) return { ...draft, text: text.slice(typed.length) };
  return draft.state === "open" && typed.startsWith(text) ? { ...draft, text: "" } : draft;
};

/** With code after the cursor, the suggestion stays inside the bracket or string that this code goes on to close. */
export const stayInsideBrackets: Filter = (draft, { point }) => {
  const { after, areAll } = point.closersAfter;
  if (areAll) return draft;
  const isClosedLater = (closer: string): boolean => closer !== "," && after.some(({ text }) => text === closer);
  const leaving = point.read(draft.text).outerClosers.find(({ text }) => isClosedLater(text));
  return leaving ? endAt(draft, leaving.from) : draft;
};

/** Editors also close `<` and `|`, which only a parser could tell from operators. */
export const stayBetweenBars: Filter = (draft, { before, after, point }) => {
  const opener = { ">": "<", "|": "|" }[after.charAt(0)];
  if (!opener || !before.includes(opener)) return draft;
  const reading = point.read(draft.text);
  if (reading.outerClosers.some(({ text }) => text.endsWith(after.charAt(0)))) return draft;
  let depth = 0;
  for (const { 0: found, index } of draft.text.matchAll(opener === "<" ? /<|(?<![=-])>/g : /(?<!\|)\|(?!\|)/g)) {
    if (!reading.isOutermostAt(index) || !reading.isOutermostAt(index + 1)) continue;
    if (found === "<") depth++;
    else if (depth-- === 0) return endAt(draft, index);
  }
  return draft;
};

/** With a word right after the cursor, only output that leads up to that word fits. */
export const leadIntoWord: Filter = (draft, { before, after }) => {
  const word = startingWordOf(after);
  if (word === undefined) return draft;
  // Where words are not spaced, nothing shows where one ends, and any text may come between two.
  const isRunningText = endsUnspaced(before);
  const boundary = draft.state === "open" ? String.raw`[^\p{L}\p{M}\p{N}_]` : String.raw`(?![\p{L}\p{M}\p{N}_])`;
  const arrival = isRunningText
    ? draft.text.indexOf(Array.from(word).slice(0, 2).join(""))
    : draft.text.search(new RegExp(word + boundary, "u"));
  if (arrival >= 0) return endAt(draft, arrival);
  return draft.state === "open" || isRunningText ? draft : endAt(draft, 0);
};

/** It ends where it repeats the rest of the line, or failing that its first symbol, outside its own brackets. */
export const endBeforeRestOfLine: Filter = (draft, { after, point }) => {
  if (isBlank(after) || point.closersAfter.areAll || startingWordOf(after) !== undefined) return draft;
  const reading = point.read(draft.text);
  const find = (wanted: string): number | undefined => {
    for (let at = draft.text.indexOf(wanted); at >= 0; at = draft.text.indexOf(wanted, at + 1)) {
      if (reading.isOutermostAt(at)) return at;
    }
    return undefined;
  };
  const symbol = /^\s+\S+/.exec(after)?.[0].replace(/^\s+/, " ");
  const repeat = find(after.trimEnd()) ?? (symbol && draft.state !== "open" ? find(`${symbol} `) : undefined);
  return repeat === undefined ? draft : endAt(draft, repeat);
};
