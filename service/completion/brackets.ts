const CLOSER_OF: Partial<Record<string, string>> = { "(": ")", "[": "]", "{": "}" };
const QUOTES = "\"'`";

/** Whether `text` holds nothing but what an editor or a habit puts after the cursor: brackets, quotes, `;` and `,`. */
export function onlyClosers(text: string): boolean {
  return /^[\s)\]}"'`;,]*$/.test(text);
}

/**
 * Offsets in `text` of what closes or separates things that `text` did not open, given the line `before` it.
 * Brackets inside strings and escaped quotes count for nothing.
 */
export function outerClosers(before: string, text: string): number[] {
  const line = before + text;
  const open: { closer: string; at: number }[] = [];
  const found: number[] = [];

  for (let at = 0; at < line.length; at++) {
    const character = line.charAt(at);
    const innermost = open.at(-1);
    const isOuter = at >= before.length && (!innermost || innermost.at < before.length);
    const closer = CLOSER_OF[character];

    if (innermost && QUOTES.includes(innermost.closer)) {
      if (character === "\\") at++;
      if (character !== innermost.closer) continue;
      if (isOuter) found.push(at - before.length);
      open.pop();
    } else if (closer ?? opensString(line, at)) {
      open.push({ closer: closer ?? character, at });
    } else if (")]};,".includes(character)) {
      if (isOuter) found.push(at - before.length);
      if (character === innermost?.closer) open.pop();
    }
  }
  return found;
}

function opensString(line: string, at: number): boolean {
  // After a word an apostrophe is prose, unless the word is a string prefix such as f or rb.
  const isApostrophe = line[at] === "'" && /\b(?![bfru]{1,2}$)\w+$/i.test(line.slice(Math.max(0, at - 3), at));
  return QUOTES.includes(line.charAt(at)) && !isApostrophe;
}
