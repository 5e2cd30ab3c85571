/** Offsets in a text, with `end` just past the last character. */
export interface Span {
  start: number;
  end: number;
}

/** In order, and joined where they touch. */
export function merged(spans: readonly Span[]): Span[] {
  const apart: Span[] = [];
  for (const span of spans.toSorted((a, b) => a.start - b.start)) {
    const last = apart.at(-1);
    if (last && span.start <= last.end) last.end = Math.max(last.end, span.end);
    else apart.push({ ...span });
  }
  return apart;
}

/** Those that are not empty, without their endings. */
export function* linesIn(text: string): Generator<Span & { text: string }> {
  for (const { 0: line, index } of text.matchAll(/.+/g)) yield { text: line, start: index, end: index + line.length };
}

/** Each key brings a line, and `matchAll` copies its expression even if there is nothing to find. */
export function matchesIn(text: string, expression: RegExp): Iterable<RegExpExecArray> {
  return text.search(expression) < 0 ? [] : text.matchAll(expression);
}
