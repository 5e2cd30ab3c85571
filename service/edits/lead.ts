// The comments and decorators above a definition. A block that leaves them out does not mean them to go.
import type { Reindent } from "./indentation";
import type { BlockLine } from "./placeholders";
import { keyOf, type Line, textsOf, wordsOf } from "./source";

const ABOUT_THE_FILE = /^\s*(?:#!|\/\/go:|\/\/\/\s*<)|copyright|licen[cs]e|spdx|coding[:=]/i;

export interface Lead {
  comments: BlockLine[];
  decorators: Line[][];
  indentation: string;
}

/** With `isExact`, the block's decorators are all that there should be. */
export function mergeLeads(old: Lead, fresh: Lead, reindent: Reindent, isExact: boolean): string[] {
  const moved = (lines: readonly Line[]): string[] => reindent(lines, fresh.indentation, old.indentation);
  const nameOf = ([first]: Line[]): string => first?.text.trim().replace(/\(.*/, "") ?? "";
  const named = fresh.decorators.map(nameOf);
  const unmentioned = isExact ? [] : old.decorators.filter((lines) => !named.includes(nameOf(lines)));

  const comments = fresh.comments.filter(({ isPlaceholder }) => !isPlaceholder);
  const had = new Set(old.comments.map(keyOf));
  const isNew = comments.some((line) => !had.has(keyOf(line)));
  const kept = isNew && isNewVersion(comments, old.comments) ? [] : textsOf(old.comments);
  const added =
    kept.length === 0 ? comments : comments.filter((line) => !had.has(keyOf(line)) || wordsOf(line.text).length === 0);
  // Tools read the comment that is nearest the definition, and a shebang must stay first.
  const isOldNearest =
    old.comments[0]?.text.trim().startsWith("/**") === true &&
    !old.comments.some(({ text }) => ABOUT_THE_FILE.test(text));
  const parts = [kept, isNew ? moved(added) : []];
  return [
    ...(isOldNearest ? parts.toReversed() : parts).flat(),
    ...textsOf(unmentioned.flat()),
    ...moved(fresh.decorators.flat()),
  ];
}

/** As against a remark such as "Updated function". */
function isNewVersion(fresh: readonly Line[], old: readonly Line[]): boolean {
  const [oldText, freshText] = [textsOf(old).join("\n"), textsOf(fresh).join("\n")];
  if (old.some(({ text }) => ABOUT_THE_FILE.test(text) && !freshText.includes(text.trim()))) return false;
  if ([oldText, freshText].every((text) => /^\s*(?:\/\*\*|\/\/\/)/.test(text))) return true;
  const [words, freshWords] = [wordsOf(oldText), new Set(wordsOf(freshText))];
  return words.filter((word) => freshWords.has(word)).length >= words.length / 2;
}
