// Puts new definitions among a scope's old ones.
import type { BlockOutline } from "./block-outline";
import { indentOf, type Reindent } from "./indentation";
import { extentOf, type Item, type Scope } from "./outline";
import type { PlacedItem } from "./placement";
import type { SourceText, Splice } from "./source-text";

interface Parts {
  file: SourceText;
  block: BlockOutline;
  reindent: Reindent;
}

interface Anchor {
  beside: Item;
  isAfter: boolean;
  items: Item[];
}

/** Each goes beside its neighbour in the block. Undefined if a scope has no member to go by. */
export function insertNew(placed: readonly PlacedItem[], parts: Parts): Splice[] | undefined {
  const anchors: Anchor[] = [];
  for (const [index, { fresh, old, scope }] of placed.entries()) {
    if (old) continue;
    const isNeighbour = (other: PlacedItem): boolean =>
      other.old?.scope === scope && (other.fresh.kind === "import") === (fresh.kind === "import");
    const previous = placed.slice(0, index).findLast(isNeighbour)?.old;
    const next = placed.slice(index).find(isNeighbour)?.old;
    const neighbour = previous ? { beside: previous, isAfter: true } : next && { beside: next, isAfter: false };
    // Code that runs goes last, after all that it may use.
    const mayUseBlock =
      fresh.kind === "value" && placed.slice(0, index).some((other) => ["function", "type"].includes(other.fresh.kind));
    const [last] = fresh.kind === "other" || (mayUseBlock && !neighbour) ? scope.members.slice(-1) : [];
    const place = last && !next ? { beside: last, isAfter: true } : (neighbour ?? usualPlaceOf(fresh, scope));
    if (!place) return undefined;
    const anchor = anchors.find(({ beside, isAfter }) => beside === place.beside && isAfter === place.isAfter);
    if (anchor) anchor.items.push(fresh);
    else anchors.push({ ...place, items: [fresh] });
  }
  return anchors.flatMap((anchor) => splicesFor(anchor, parts));
}

function usualPlaceOf(fresh: Item, { members, hasCommas }: Scope): Omit<Anchor, "items"> | undefined {
  const isPreamble = ({ kind, name }: Item): boolean => kind === "import" || name === "package" || name === "__doc__";
  const isFunctionOrType = ({ kind, name }: Item): boolean =>
    (kind === "function" || kind === "type") && name !== "__main__";
  const firstDefinition = members.findIndex(isFunctionOrType);
  const above = firstDefinition < 0 ? members : members.slice(0, firstDefinition);
  let last: Item | undefined;
  if (fresh.name === "__doc__") last = undefined;
  else if (fresh.kind === "import") last = above.findLast((item) => isPreamble(item) || /^["']use /.test(item.key));
  else if (hasCommas || fresh.name === "__main__") last = members.at(-1);
  else if (fresh.kind === "value") last = above.findLast((item) => isPreamble(item) || item.kind === "value");
  else {
    last =
      members.findLast(isFunctionOrType) ??
      members.findLast(({ kind, name }) => kind !== "other" && name !== "__main__");
  }
  const beside = last ?? members[0];
  return beside && { beside, isAfter: last !== undefined };
}

function splicesFor({ beside, isAfter, items }: Anchor, { file, block, reindent }: Parts): Splice[] {
  const { hasCommas } = beside.scope;
  const indentation = indentOf(file.line(beside.lines.from));
  const at = (offset: number, text: string): Splice => ({ from: offset, to: offset, text });
  const hadComma = /^\s*,/.test(file.text.slice(beside.to, file.endOf(beside.lines.to - 1)));

  const texts = items.map((item, index) => {
    const comma = hasCommas && (hadComma || !isAfter || index < items.length - 1) ? "," : "";
    const own = block.lines
      .slice(item.comments.from, item.lines.to)
      .filter((line, at) => !line.isPlaceholder || at >= item.lines.from - item.comments.from);
    const lines = reindent(own, indentOf(block.source.line(item.lines.from)), indentation);
    if (item.isInline || beside.isInline) {
      return (beside.isInline ? "" : indentation) + block.source.text.slice(item.from, item.to) + comma;
    }
    const tail = block.source.text.slice(item.to, block.source.endOf(item.lines.to - 1));
    const text = lines.join("\n");
    return text.slice(0, text.length - tail.length) + comma + tail.replace(/^\s*,/, hasCommas ? "" : ",");
  });
  if (beside.isInline) {
    const joined = texts.join(" ");
    return [
      isAfter ? at(beside.to, `${hasCommas ? "," : ""} ${joined.replace(/,$/, "")}`) : at(beside.from, `${joined} `),
    ];
  }

  const gap = (one: Item, other: Item): string => "\n".repeat(1 + blankLinesBetween(one, other, beside.scope, file));
  const sequence = isAfter ? [beside, ...items] : [...items, beside];
  const gaps = sequence.slice(1).map((item, index) => gap(sequence[index] ?? item, item));
  if (!isAfter) {
    // A comment at the very top is about the file.
    const top = beside.comments.from === 0 ? beside.comments.to : beside.comments.from;
    const isAboutFile =
      top > 0 &&
      beside.comments.from === 0 &&
      /^#!|copyright|licen[cs]e|spdx|coding[:=]/im.test(file.text.slice(0, file.startOf(top)));
    return [
      at(
        file.startOf(isAboutFile ? top : beside.comments.from),
        texts.map((text, index) => text + (gaps[index] ?? "")).join(""),
      ),
    ];
  }
  const after = at(file.endOf(beside.lines.to - 1), texts.map((text, index) => (gaps[index] ?? "") + text).join(""));
  return hasCommas && !hadComma ? [at(beside.to, ","), after] : [after];
}

/** As many as the scope has between its own members of that sort. */
function blankLinesBetween(one: Item, other: Item, { members }: Scope, file: SourceText): number {
  const isTall = ({ kind, lines }: Item): boolean =>
    kind === "function" || kind === "type" || (kind === "value" && lines.to - lines.from > 1);
  if (!isTall(one) && !isTall(other)) return Number((one.kind === "import") !== (other.kind === "import"));
  const gaps = members.slice(1).flatMap((item, index) => {
    const above = members[index] ?? item;
    return isTall(item) || isTall(above) ? Math.min(2, extentOf(item).from - above.lines.to) : [];
  });
  const isTopOfPython =
    file.language.grammar === "python" && members.every(({ lines }) => indentOf(file.line(lines.from)) === "");
  const isData = [one, other].every(({ kind }) => kind === "value");
  return Math.max(0, gaps.toSorted()[Math.floor(gaps.length / 2)] ?? (isTopOfPython ? 2 : Number(!isData)));
}
