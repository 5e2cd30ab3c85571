import { firstUnclosed, onlyClosers, outerClosers } from "../brackets";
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

/** An unfinished suggestion must not open a bracket or a string that what follows the cursor would close. */
export const endBeforeUnclosed: Filter = (draft, around) => {
  const opening = draft.state === "cut-off" && !isBlank(around.after) ? firstUnclosed(around, draft.text) : undefined;
  return opening === undefined ? draft : endAt(draft, opening);
};

/** With code after the cursor, the suggestion stays inside the bracket or string that this code goes on to close. */
export const stayInsideBrackets: Filter = (draft, around) => {
  const { after } = around;
  if (onlyClosers(after)) return draft;
  const closedLater = outerClosers(around, after).map((offset) => after.charAt(offset));
  const leaving = outerClosers(around, draft.text).find((offset) => {
    const closer = draft.text.charAt(offset);
    return closer !== "," && closedLater.includes(closer);
  });
  return leaving === undefined ? draft : endAt(draft, leaving);
};

/** With a word right after the cursor, only output that leads up to that word fits. */
export const leadIntoWord: Filter = (draft, { after }) => {
  const word = /^\w+/.exec(after)?.[0];
  if (word === undefined) return draft;
  const arrival = draft.text.search(new RegExp(`${word}${draft.state === "open" ? "\\W" : "\\b"}`));
  return arrival < 0 && draft.state === "open" ? draft : endAt(draft, Math.max(0, arrival));
};

/** It ends where it repeats the rest of the line, or failing that its first symbol, outside its own brackets. */
export const endBeforeRestOfLine: Filter = (draft, around) => {
  const { after } = around;
  if (onlyClosers(after) || /^\w/.test(after)) return draft;
  const find = (wanted: string): number | undefined => {
    for (let at = draft.text.indexOf(wanted); at >= 0; at = draft.text.indexOf(wanted, at + 1)) {
      const earlier = draft.text.slice(0, at);
      const isInGeneric = after.startsWith(">") && earlier.split("<").length > earlier.split(">").length;
      if (!isInGeneric && firstUnclosed(around, earlier) === undefined) return at;
    }
    return undefined;
  };
  const symbol = /^\s+\S+/.exec(after)?.[0].replace(/^\s+/, " ");
  const repeat = find(after.trimEnd()) ?? (symbol && draft.state !== "open" ? find(`${symbol} `) : undefined);
  return repeat === undefined ? draft : endAt(draft, repeat);
};

/**
 * Closers that the output repeats, in order, are not doubled. If they are its very end they are dropped;
 * if it runs past them, it replaces the document's.
 */
export const mergeClosers: Filter = (draft, around) => {
  const { after } = around;
  if (isBlank(after) || !onlyClosers(after)) return draft;

  let replaces = 0;
  let text = draft.text;
  for (const offset of outerClosers(around, text)) {
    const rest = after.slice(replaces);
    const closer = text.charAt(offset);
    // A comma with more after it separates the output's own items.
    if (closer === "," && offset < text.length - 1) continue;
    if (rest.trimStart().startsWith(closer)) {
      replaces += rest.indexOf(closer) + 1;
    } else if (rest.includes(closer) && !";,".includes(closer)) {
      text = text.slice(0, offset); // it skips one of the document's closers, so the two cannot be merged
      break;
    }
  }
  const repeated = after.slice(0, replaces);
  const kept = text.length - repeated.length;
  const isAtEnd = text.endsWith(repeated) && outerClosers(around, text).includes(kept + repeated.search(/\S/));
  return isAtEnd ? { ...draft, text: text.slice(0, kept) } : { ...draft, text, replaces };
};
