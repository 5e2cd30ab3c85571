import type { Syntax } from "./syntax/syntax";

const CLOSER_OF: Partial<Record<string, string>> = { "(": ")", "[": "]", "{": "}" };
const QUOTES = "\"'`";

/** Whether `text` holds nothing but what an editor or a habit puts after the cursor: brackets, quotes, `;` and `,`. */
export function onlyClosers(text: string): boolean {
  return /^[\s)\]}"'`;,]*$/.test(text);
}

interface Opening {
  closer: string;
  at: number;
  /** A string holds text, and an interpolation within it holds code again. */
  holds?: "text" | "code";
}

interface LineSoFar {
  before: string;
  syntax: Syntax;
}

/** Offsets in `text` of what closes or separates things that `text` did not open. */
export function outerClosers(lineSoFar: LineSoFar, text: string): number[] {
  return scan(lineSoFar, text).outer;
}

/** The offset in `text` of the first bracket or quote that it opens and does not close. */
export function firstUnclosed(lineSoFar: LineSoFar, text: string): number | undefined {
  return scan(lineSoFar, text)
    .open.map(({ at }) => at - lineSoFar.before.length)
    .find((offset) => offset >= 0);
}

/** A bracket inside a string pairs only within that string. An escaped quote closes nothing. */
function scan({ before, syntax }: LineSoFar, text: string): { outer: number[]; open: Opening[] } {
  const line = withoutCommentsAndPatterns(before + text, before.length, syntax);
  const open: Opening[] = [];
  const found: number[] = [];
  const note = (at: number, opening?: Opening): void => {
    if (at >= before.length && (!opening || opening.at < before.length)) found.push(at - before.length);
  };

  for (let at = 0; at < line.length; at++) {
    const character = line.charAt(at);
    const closer = CLOSER_OF[character];
    const innermost = open.findLast(({ holds }) => holds);
    const string = innermost?.holds === "text" ? innermost : undefined;
    if (string && character === "\\") {
      at++;
    } else if (string && line.startsWith(string.closer, at)) {
      for (let index = 0; index < string.closer.length; index++) note(at + index, string);
      at += string.closer.length - 1;
      open.length = open.lastIndexOf(string);
    } else if (closer) {
      const isCode = string && (line[at - 1] === "$" || (character === "{" && /f/i.test(line.charAt(string.at - 1))));
      open.push({ closer, at, holds: isCode ? "code" : undefined });
    } else if (character === open.at(-1)?.closer && open.at(-1) !== string) {
      note(at, open.pop());
    } else if (!string && opensString(line, at)) {
      const quote = line.startsWith(character.repeat(3), at) && character !== "`" ? character.repeat(3) : character;
      open.push({ closer: quote, at, holds: "text" });
      at += quote.length - 1;
    } else if (!string && ")]};,".includes(character)) {
      note(at, open.at(-1));
    }
  }
  return { outer: found, open };
}

/** Blanks them out, except one that the cursor is in: an editor closes brackets there too. */
function withoutCommentsAndPatterns(line: string, cursor: number, syntax: Syntax): string {
  const { lineComment = "/" } = syntax.language;
  if (!line.includes("/") && !line.includes(lineComment)) return line;
  return syntax
    .literalsIn(line)
    .filter(({ kind, from, to }) => kind !== "string" && (cursor <= from || to <= cursor))
    .reduce((rest, { from, to }) => rest.slice(0, from).padEnd(Math.min(to, line.length)) + rest.slice(to), line);
}

function opensString(line: string, at: number): boolean {
  if (line[at] !== "'") return QUOTES.includes(line.charAt(at));
  const lead = line.slice(Math.max(0, at - 3), at);
  // After a word it is prose, unless the word is a string prefix such as f or rb.
  const isApostrophe = /\b(?![bfru]{1,2}$)\w+$/i.test(lead);
  const isLifetime = (/[<&]$/.test(lead) ? /^'\w+\b(?!')/ : /^'\w+>[(\s]/).test(line.slice(at, at + 20));
  return !isApostrophe && !isLifetime;
}
