import { ToolRefusal } from "./refusal";

/** About 2,000 tokens, so that a task of many steps fits a small model's context. */
const LIMITS = { lines: 200, characters: 8000, lineCharacters: 1000 };

/** The lines have no numbers, which a small model would copy into its edits. `first` counts from 1. */
export function excerptOf(name: string, text: string, first: number): string {
  if (text === "") return `${name} is empty.`;
  const lines = text.replace(/\n$/, "").split("\n");
  if (first > lines.length) throw new ToolRefusal(`${name} has only ${lines.length} lines.`);

  const shown: string[] = [];
  let characters = 0;
  for (const line of lines.slice(first - 1, first - 1 + LIMITS.lines)) {
    const kept =
      line.length > LIMITS.lineCharacters ? `${line.slice(0, LIMITS.lineCharacters)} [the line goes on]` : line;
    if ((characters += kept.length) > LIMITS.characters) break;
    shown.push(kept);
  }
  const last = first + shown.length - 1;
  const more = last < lines.length ? ` For more, read it from line ${last + 1}.` : "";
  return `${name}, lines ${first}-${last} of ${lines.length}.${more}\n${shown.join("\n")}`;
}
