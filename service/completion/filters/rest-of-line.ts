import { endsUnspaced, startingWordOf } from "../../syntax/words";
import { endAt, type Filter, isBlank } from "./filter";

/** Anything shorter may well come twice, as in `m = [[`. */
const ECHO_CHARACTERS_MIN = 8;

/** Some models start by writing the cursor's line again. While they may still be doing so, nothing is shown. */
export const dropEcho: Filter = (output, { before }) => {
  const typed = before.trimStart();
  const text = output.text.replace(/^[ \t]+/, "");
  if (typed.length < ECHO_CHARACTERS_MIN) return output;
  if (text.startsWith(typed)) return { ...output, text: text.slice(typed.length) };
  return output.state === "open" && typed.startsWith(text) ? { ...output, text: "" } : output;
};

/** With code after the cursor, the suggestion stays inside the bracket or string that this code goes on to close. */
export const stayInsideBrackets: Filter = (output, { point }) => {
  const { after, areAll } = point.closersAfter;
  if (areAll) return output;
  const isClosedLater = (closer: string): boolean => closer !== "," && after.some(({ text }) => text === closer);
  const leaving = point.read(output.text).outerClosers.find(({ text }) => isClosedLater(text));
  return leaving ? endAt(output, leaving.from) : output;
};

/** The same between `<>` or `||`, which editors also close. The lexer cannot always tell those from operators. */
export const stayBetweenBars: Filter = (output, { before, after, point }) => {
  const opener = { ">": "<", "|": "|" }[after.charAt(0)];
  if (!opener || !before.includes(opener)) return output;
  const reading = point.read(output.text);
  if (reading.outerClosers.some(({ text }) => text.endsWith(after.charAt(0)))) return output;
  let depth = 0;
  for (const { 0: found, index } of output.text.matchAll(opener === "<" ? /<|(?<![=-])>/g : /(?<!\|)\|(?!\|)/g)) {
    if (!reading.isOutermostAt(index) || !reading.isOutermostAt(index + 1)) continue;
    if (found === "<") depth++;
    else if (depth-- === 0) return endAt(output, index);
  }
  return output;
};

/** With a word right after the cursor, only output that leads up to that word fits. */
export const leadIntoWord: Filter = (output, { before, after }) => {
  const word = startingWordOf(after);
  if (word === undefined) return output;
  // Where words are not spaced, nothing shows where one ends, and any text may come between two.
  const isRunningText = endsUnspaced(before);
  const boundary = output.state === "open" ? String.raw`[^\p{L}\p{M}\p{N}_]` : String.raw`(?![\p{L}\p{M}\p{N}_])`;
  const arrival = isRunningText
    ? output.text.indexOf(Array.from(word).slice(0, 2).join(""))
    : output.text.search(new RegExp(word + boundary, "u"));
  if (arrival >= 0) return endAt(output, arrival);
  return output.state === "open" || isRunningText ? output : endAt(output, 0);
};

/**
 * Ends where the output repeats the rest of the line, or failing that its first symbol. Its own brackets are skipped.
 */
export const endBeforeRestOfLine: Filter = (output, { after, point }) => {
  if (isBlank(after) || point.closersAfter.areAll || startingWordOf(after) !== undefined) return output;
  const reading = point.read(output.text);
  const find = (wanted: string): number | undefined => {
    for (let at = output.text.indexOf(wanted); at >= 0; at = output.text.indexOf(wanted, at + 1)) {
      if (reading.isOutermostAt(at)) return at;
    }
    return undefined;
  };
  const symbol = /^\s+\S+/.exec(after)?.[0].replace(/^\s+/, " ");
  const repeat = find(after.trimEnd()) ?? (symbol && output.state !== "open" ? find(`${symbol} `) : undefined);
  return repeat === undefined ? output : endAt(output, repeat);
};
