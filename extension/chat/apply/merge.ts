// Works a model's snippet into a file. It is pure, and knows no language.
import { align, type Alignment } from "./align";
import { baseOf, reindent, unitOf, type Units } from "./indentation";
import { definedBy, indentOf, isBlank, isCloser, isPlaceholder, linesOf, outline, type Statement } from "./outline";

/** A file's lines times a snippet's. This many take about a second. */
const COMPARISONS_MAX = 20_000_000;
/** The best place must beat the next by this much. */
const CLEAR_MARGIN = 0.1;
/** A snippet may drop this many more statements than it has, before the gap is taken for something that it skipped. */
const DROPPED_MAX = 3;

interface Place {
  list: Statement[];
  alignment: Alignment;
}

/** The text with the snippet in the one place that it clearly belongs, or undefined. */
export function mergeSnippet(text: string, snippet: string): string | undefined {
  const [lines, code] = [text.split(/\r?\n/), linesOfSnippet(snippet)];
  if (lines.length * code.length > COMPARISONS_MAX) return undefined;
  const file = outline(lines);
  const fresh = outline(code, isPlaceholder);
  const place = findPlace(file, fresh);
  if (!place) return undefined;

  const units = { from: unitOf(code), to: unitOf(lines) };
  const render = (list: Statement[]): string[] =>
    list === place.list
      ? mergeList(list, fresh, units)
      : list.flatMap(({ lead, head, body }) => [...lead, head, ...render(body)]);
  return render(file).join(lineEndOf(text));
}

/** The snippet in place of whole selected lines, at their indentation. */
export function replaceWithSnippet(selected: string, snippet: string, wholeText: string): string | undefined {
  const [lines, code] = [selected.split(/\r?\n/), linesOfSnippet(snippet)];
  const own = new Set(lines.map((line) => line.trim()));
  if (code.some((line) => isPlaceholder(line) && !own.has(line.trim()))) return mergeSnippet(selected, snippet);
  const units = { from: unitOf(code), to: unitOf(wholeText.split(/\r?\n/)) };
  return reindent(code, baseOf(code), baseOf(lines), units).join(lineEndOf(wholeText));
}

function linesOfSnippet(snippet: string): string[] {
  const lines = snippet.trimEnd().split(/\r?\n/);
  return lines.slice(
    Math.max(
      0,
      lines.findIndex((line) => !isBlank(line)),
    ),
  );
}

function lineEndOf(text: string): string {
  return text.includes("\r\n") ? "\r\n" : "\n";
}

function findPlace(file: Statement[], fresh: Statement[]): Place | undefined {
  const listsIn = (list: Statement[]): Statement[][] =>
    list.length > 0 ? [list, ...list.flatMap(({ body }) => listsIn(body))] : [];
  const [best, next] = listsIn(file)
    .map((list) => ({ list, alignment: align(list, fresh) }))
    .sort((a, b) => b.alignment.score - a.alignment.score);
  if (!best) return undefined;

  const { pairs, score } = best.alignment;
  const telling = fresh.filter(({ head }) => !isPlaceholder(head) && !isCloser(head));
  const matched = telling.filter((statement) => pairs.some(([, index]) => fresh[index] === statement));
  const isEnough = matched.some(definedBy) || (matched.length > 0 && 2 * matched.length >= telling.length);
  // The same list may hold it twice.
  const rest = best.list.filter((_, index) => !pairs.some(([taken]) => taken === index));
  const rival = Math.max(next?.alignment.score ?? 0, align(rest, fresh).score);
  return isEnough && score - rival >= CLEAR_MARGIN ? best : undefined;
}

/** `parents` is absent at the snippet's top level, which says nothing of what comes before and after it. */
function mergeList(old: Statement[], fresh: Statement[], units: Units, parents?: [Statement, Statement]): string[] {
  const { pairs } = align(old, fresh);
  const [i = 0, j = 0] = pairs[0] ?? [];
  const [oldBase, freshBase] = (parents ?? [old[i], fresh[j]]).map((statement) => indentOf(statement?.head ?? "")) as [
    string,
    string,
  ];
  const adopt = (lines: string[]): string[] => reindent(lines, freshBase, oldBase, units);
  // A snippet that breaks off without closing its block has said nothing about the block's end.
  const breaksOff =
    fresh.length > 0 && old.some(({ head }) => isCloser(head)) && !fresh.some(({ head }) => isCloser(head));

  const lines: string[] = [];
  let [fromOld, fromFresh] = [0, 0];
  for (const [index, [toOld, toFresh]] of [...pairs, [old.length, fresh.length] as const].entries()) {
    const [gone, added] = [old.slice(fromOld, toOld), fresh.slice(fromFresh, toFresh)];
    const [isFirst, isLast] = [index === 0, index === pairs.length];
    const isOutside =
      !parents && (isFirst || isLast || fresh.some(definedBy) || gone.length > fresh.length + DROPPED_MAX);
    const placeholder = added.findIndex(({ head }) => isPlaceholder(head));
    const keepsAll = isOutside || placeholder >= 0 || (isLast && breaksOff);
    const kept = keepsAll ? gone : gone.filter(definedBy);

    // New statements stay beside the match that they were written next to.
    const cut = placeholder >= 0 ? placeholder : isFirst && !isLast ? 0 : added.length;
    const [before, after] = [added.slice(0, cut), added.slice(cut)].map((part) =>
      adopt(linesOf(part.filter(({ head }) => !isPlaceholder(head)))),
    );
    lines.push(...(before ?? []), ...linesOf(kept), ...(after ?? []));

    const [original, version] = [old[toOld], fresh[toFresh]];
    if (original && version) lines.push(...mergeStatement(original, version, units, added.length > 0));
    [fromOld, fromFresh] = [toOld + 1, toFresh + 1];
  }
  return lines;
}

function mergeStatement(old: Statement, fresh: Statement, units: Units, followsNewCode: boolean): string[] {
  const [oldGap, oldNotes] = splitLead(old);
  const [freshGap, freshNotes] = splitLead(fresh);
  const indent = indentOf(old.head);
  // A bare header names a block and leaves it alone.
  const keepsBody = fresh.body.length === 0 && /[{:([]$/.test(fresh.head.trimEnd());
  return [
    ...(oldGap.length === 0 && followsNewCode ? freshGap : oldGap),
    ...(freshNotes.length > 0 ? reindent(freshNotes, indentOf(fresh.head), indent, units) : oldNotes),
    old.head.trim() === fresh.head.trim() ? old.head : indent + fresh.head.trim(),
    ...(keepsBody ? linesOf(old.body) : mergeList(old.body, fresh.body, units, [old, fresh])),
  ];
}

/** The blank lines at its start, and the rest. */
function splitLead({ lead }: Statement): [string[], string[]] {
  const firstNote = lead.findIndex((line) => !isBlank(line));
  return firstNote < 0 ? [lead, []] : [lead.slice(0, firstNote), lead.slice(firstNote)];
}
