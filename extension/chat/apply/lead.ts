import { isBlank, isDecorator } from "./outline";

/** Models like to head a block with its file's name. */
const FILE_NAME = /^\W*(?:file(?:name)?:\s*)?[\w./-]+\.[a-z]{1,6}\W*$/i;
const NOT_ABOUT_THE_STATEMENT = /^\s*(?:#!|\/\/go:|\/\/\/\s*<)|copyright|licen[cs]e|spdx|coding[:=]/i;

/** The lines above a statement. New comments replace only the statement's own, and decorators are never dropped. */
export function mergeLead(old: string[], fresh: string[]): string[] {
  const ownStart = old.findLastIndex((line) => isBlank(line) || NOT_ABOUT_THE_STATEMENT.test(line)) + 1;
  const [far, own] = [old.slice(0, ownStart), old.slice(ownStart)];
  const isNew = (line: string): boolean =>
    !isBlank(line) && !FILE_NAME.test(line) && !far.some((other) => other.trim() === line.trim());
  const added = fresh.filter(isNew);
  if (added.length === 0 || fresh.join("\n").trim() === old.join("\n").trim()) return old;

  const isComment = (line: string): boolean => !isDecorator(line);
  const nameOf = (decorator: string): string => decorator.trim().replace(/\(.*/, "");
  const decorators = added.filter(isDecorator);
  const unmentioned = own.filter((line) => isDecorator(line) && !decorators.map(nameOf).includes(nameOf(line)));
  return [...far, ...(added.some(isComment) ? added : own).filter(isComment), ...unmentioned, ...decorators];
}
