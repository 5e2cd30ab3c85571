import { onlyClosers, outerClosers } from "../brackets";
import { endAt, type Filter, isBlank } from "./filter";

/** With code after the cursor, the suggestion stays inside the bracket or string that this code goes on to close. */
export const stayInsideBrackets: Filter = (draft, { before, after }) => {
  if (onlyClosers(after)) return draft;
  const closedLater = outerClosers(before, after).map((offset) => after.charAt(offset));
  const leaving = outerClosers(before, draft.text).find((offset) => {
    const closer = draft.text.charAt(offset);
    return closer !== "," && closedLater.includes(closer);
  });
  return leaving === undefined ? draft : endAt(draft, leaving);
};

export const endBeforeRestOfLine: Filter = (draft, { after }) => {
  if (onlyClosers(after)) return draft;
  const repeat = draft.text.indexOf(after.trimEnd());
  return repeat < 0 ? draft : endAt(draft, repeat);
};

/**
 * Closers that the output repeats, in order, are not doubled. If they are its very end they are dropped;
 * if it runs past them, it replaces the document's.
 */
export const mergeClosers: Filter = (draft, { before, after }) => {
  if (isBlank(after) || !onlyClosers(after)) return draft;

  let replaces = 0;
  for (const offset of outerClosers(before, draft.text)) {
    const rest = after.slice(replaces);
    const closer = draft.text.charAt(offset);
    // A comma with more after it separates the output's own items.
    if (closer === "," && offset < draft.text.length - 1) continue;
    if (rest.trimStart().startsWith(closer)) replaces += rest.indexOf(closer) + 1;
  }
  const repeated = after.slice(0, replaces);
  const kept = draft.text.length - repeated.length;
  const isAtEnd =
    draft.text.endsWith(repeated) && outerClosers(before, draft.text).includes(kept + repeated.search(/\S/));
  return isAtEnd ? { ...draft, text: draft.text.slice(0, kept) } : { ...draft, replaces };
};
