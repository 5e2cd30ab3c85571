// When only part of a line is selected, the model still gets whole lines. It may answer with those, or with the part alone.

export interface Part {
  before: string;
  text: string;
  after: string;
}

/** Undefined if the selection is empty, or is all of its lines. */
export function partOfLines(lines: string, start: number, text: string): Part | undefined {
  const before = lines.slice(0, start);
  const after = lines.slice(start + text.length);
  return text.trim() !== "" && (before + after).trim() !== "" ? { before, text, after } : undefined;
}

/** Puts the rest of the lines back around the answer, unless it already starts or ends as they do. */
export function withRestOfLines(answer: string, { before, after }: Part): string {
  const tokensOf = (text: string): string[] => text.match(/[\p{L}\p{N}_]+|\S/gu) ?? [];
  const written = tokensOf(answer);
  const start = tokensOf(before).slice(0, 2);
  const end = tokensOf(after).slice(-2);
  const hasStart = start.length > 0 && start.every((token, index) => written[index] === token);
  const hasEnd = /[\p{L}\p{N}]/u.test(end.join("")) && written.slice(-end.length).join() === end.join();
  return hasStart || hasEnd ? answer : before + answer.trim() + after;
}
