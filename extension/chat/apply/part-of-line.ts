// The model gets whole lines. Of a selection within them, it may answer with those or with only what was selected.

export interface Part {
  before: string;
  text: string;
  after: string;
}

/** Undefined if the selection is empty, or is all of its lines. */
export function partOfLines(lines: string, start: number, text: string): Part | undefined {
  const [before, after] = [lines.slice(0, start), lines.slice(start + text.length)];
  return text.trim() !== "" && (before + after).trim() !== "" ? { before, text, after } : undefined;
}

export function withRestOfLines(answer: string, { before, after }: Part): string {
  const tokensOf = (text: string): string[] => text.match(/[\p{L}\p{N}_]+|\S/gu) ?? [];
  const [written, start, end] = [tokensOf(answer), tokensOf(before).slice(0, 2), tokensOf(after).slice(-2)];
  const hasStart = start.length > 0 && start.every((token, index) => written[index] === token);
  const hasEnd = /[\p{L}\p{N}]/u.test(end.join("")) && written.slice(-end.length).join() === end.join();
  return hasStart || hasEnd ? answer : before + answer.trim() + after;
}
