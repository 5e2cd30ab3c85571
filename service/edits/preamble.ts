// The comments and decorators above a definition. A block that leaves them out does not mean them to go.
import type { Reindent } from "./indentation";
import type { BlockLine } from "./placeholders";
import { keyOf, type Line, textsOf, wordsOf } from "./source-text";

const ABOUT_THE_FILE = /^\s*(?:#!|\/\/go:|\/\/\/\s*<)|copyright|licen[cs]e|spdx|coding[:=]/i;

export interface Preamble {
  comments: BlockLine[];
  decorators: Line[][];
  indentation: string;
  /** The words of its definition's parameter list. */
  parameters: string[];
}

/** With `isExact`, the block's decorators are all that there should be. */
export function mergePreambles(old: Preamble, fresh: Preamble, reindent: Reindent, isExact: boolean): string[] {
  const moved = (lines: readonly Line[]): string[] => reindent(lines, fresh.indentation, old.indentation);
  const decorators = isExact ? fresh.decorators : mergeDecorators(old.decorators, fresh);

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
    ...decorators.flatMap((lines) => (old.decorators.includes(lines) ? textsOf(lines) : moved(lines))),
  ];
}

/**
 * One decorator may come several times, as `@click.option` does, and then its first string argument tells them apart.
 * The block's decorators replace the old only if it has as many of each, and still supplies every parameter that they
 * did. Otherwise each updates the old one with the same string, or is added.
 */
function mergeDecorators(old: readonly Line[][], { decorators: fresh, parameters }: Preamble): Line[][] {
  const nameOf = ([first]: Line[]): string => first?.text.trim().replace(/\(.*/, "") ?? "";
  const stringOf = (lines: Line[]): string => /^[^(]*\(\s*(["'])(.*?)\1/.exec(textsOf(lines).join(""))?.[2] ?? "";
  const labelOf = (lines: Line[]): string => `${nameOf(lines)} ${stringOf(lines)}`;
  const countIn = (all: readonly Line[][], name: string): number => all.filter((each) => nameOf(each) === name).length;
  const supplies = (lines: Line[], parameter: string): boolean =>
    stringOf(lines)
      .split(/[ ,]+/)
      .some((word) => word.replace(/^-+/, "").replaceAll("-", "_").toLowerCase() === parameter.toLowerCase());
  const isSupplied = (all: readonly Line[][], parameter: string): boolean =>
    all.some((each) => supplies(each, parameter));
  const hasAll =
    old.map(nameOf).every((name) => countIn(fresh, name) >= countIn(old, name)) &&
    parameters.every((parameter) => !isSupplied(old, parameter) || isSupplied(fresh, parameter));
  if (hasAll) return fresh;

  const unused = new Set(fresh);
  const updated = old.map((lines) => {
    const version = [...unused].find((each) => labelOf(each) === labelOf(lines));
    return version && unused.delete(version) ? version : lines;
  });
  return [...updated, ...unused];
}

/** Whether the block's comment is a new version of the old one, and not a remark such as "Updated function". */
function isNewVersion(fresh: readonly Line[], old: readonly Line[]): boolean {
  const oldText = textsOf(old).join("\n");
  const freshText = textsOf(fresh).join("\n");
  if (old.some(({ text }) => ABOUT_THE_FILE.test(text) && !freshText.includes(text.trim()))) return false;
  if ([oldText, freshText].every((text) => /^\s*(?:\/\*\*|\/\/\/)/.test(text))) return true;
  const words = wordsOf(oldText);
  const freshWords = new Set(wordsOf(freshText));
  return words.filter((word) => freshWords.has(word)).length >= words.length / 2;
}
