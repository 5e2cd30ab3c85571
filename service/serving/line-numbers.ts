/** Leaves room to number the lines above a window, and keeps unrelated files' numbers apart. */
const GAP_LINES = 1_000_000;

/**
 * Numbers the lines of a window that slides over a file. A client of `/infill` sends only the last few hundred lines,
 * but a layout keeps its prompt only while the same text has the same numbers.
 */
export class LineNumbers {
  private first = GAP_LINES;
  private files = 1;
  /** The last window's lines that it had only once, each with its number. */
  private landmarks = new Map<string, number>();

  /** The number of the first of `lines`. */
  follow(lines: readonly string[]): number {
    const landmarks = landmarksOf(lines);
    const votes = new Map<number, number>();
    for (const [line, index] of landmarks) {
      const known = this.landmarks.get(line);
      if (known !== undefined) votes.set(known - index, (votes.get(known - index) ?? 0) + 1);
    }
    const [winner] = [...votes].sort(([, a], [, b]) => b - a);
    if (winner) [this.first] = winner;
    else if (landmarks.size > 0 && this.landmarks.size > 0) this.first = ++this.files * GAP_LINES;
    this.landmarks = new Map([...landmarks].map(([line, index]) => [line, this.first + index]));
    return this.first;
  }
}

/** A line that comes twice, or has no word, says nothing about where the window is. */
function landmarksOf(lines: readonly string[]): Map<string, number> {
  const indices = new Map(lines.map((line, index) => [line, index]));
  const repeated = new Set(lines.filter((line, index) => indices.get(line) !== index));
  return new Map([...indices].filter(([line]) => !repeated.has(line) && /\p{L}/u.test(line)));
}
