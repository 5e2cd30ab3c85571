// What is open in a file according to Lezer, CodeMirror's parser, which the product does not use.
import { parser as go } from "@lezer/go";
import { parser as html } from "@lezer/html";
import { parser as javascript } from "@lezer/javascript";
import { parser as python } from "@lezer/python";
import { parser as rs } from "@lezer/rust";

export const PARSERS = { py: python, js: javascript, ts: javascript.configure({ dialect: "ts" }), go, html, rs };
export type Judged = keyof typeof PARSERS;

type Node = ReturnType<typeof python.parse>["topNode"];

export interface Span {
  from: number;
  to: number;
}

/** One half is missing in a pair that is left open, and in a stray closer. */
export interface FoundPair {
  opener?: Span;
  closer?: Span;
}

const OPENER_OF: Partial<Record<string, string>> = { ")": "(", "]": "[", "}": "{" };
/** By node, what it starts with and what it must then end with. */
const LITERALS: Partial<Record<string, RegExp>> = {
  String: /^(\w*("""|'''|["'`]))(?:\\[^]|[^])*?(\2)?$/,
  Rune: /^(('))[^]*?(')?$/,
  RegExp: /^((\/))[^]*?(\/\w*)?$/,
  BlockComment: /^((\/\*))[^]*?(\*\/)?$/,
};
LITERALS.FormatString = LITERALS.TemplateString = LITERALS.String;
LITERALS.Char = LITERALS.Rune;
const ELEMENTS_WITHOUT_END_TAG = /^<(?:area|base|br|col|embed|hr|img|input|link|meta|source|track|wbr)\b|\/>$/i;

export function pairsIn(text: string, language: Judged): FoundPair[] {
  const { topNode } = PARSERS[language].parse(text);
  return language === "html" ? pairsInMarkup(text, topNode) : pairsInCode(text, topNode);
}

export function faultsIn(text: string, language: Judged): { open: number; stray: number } {
  const pairs = pairsIn(text, language);
  return { open: pairs.filter(({ closer }) => !closer).length, stray: pairs.filter(({ opener }) => !opener).length };
}

/** The parser finds the literals. Brackets are counted between them, since it drops tokens when it recovers. */
function pairsInCode(text: string, root: Node): FoundPair[] {
  const pairs: FoundPair[] = [];
  const bare = text.split("");
  root.cursor().iterate(({ name, from, to, node }) => {
    const literal = LITERALS[name]?.exec(text.slice(from, to));
    if (literal) {
      const [, opener = "", , closer = ""] = literal;
      const isEscaped = /(?<!\\)(?:\\\\)*\\$/.test(text.slice(from, to - closer.length)) && opener !== "`";
      const isClosed = closer !== "" && !isEscaped && !node.getChild("⚠");
      pairs.push({
        opener: { from, to: from + opener.length },
        closer: isClosed ? { from: to - closer.length, to } : undefined,
      });
    }
    if (/^Type(?:Arg|Param)List$/.test(name) && text[from] === "<") {
      pairs.push({ opener: { from, to: from + 1 }, closer: text[to - 1] === ">" ? { from: to - 1, to } : undefined });
    }
    if (literal || /Comment$|^(?:Hashbang|Lifetime)$/.test(name)) bare.fill(" ", from, to);
    // What is interpolated is code again.
    if (name === "Interpolation" || name === "FormatReplacement") {
      for (let at = from; at < to; at++) bare[at] = text.charAt(at);
    }
  });

  const waiting: FoundPair[] = [];
  for (const [from, character] of bare.entries()) {
    const span = { from, to: from + 1 };
    if ("([{\"'`".includes(character)) pairs.push({ opener: span });
    if ("([{".includes(character)) waiting.push(pairs.at(-1) ?? {});
    if (!OPENER_OF[character]) continue;
    const match = waiting.findLastIndex(({ opener }) => text[opener?.from ?? -1] === OPENER_OF[character]);
    if (match < 0) pairs.push({ closer: span });
    else Object.assign(waiting.splice(match)[0] ?? {}, { closer: span });
  }
  return pairs;
}

function pairsInMarkup(text: string, root: Node): FoundPair[] {
  const pairs: FoundPair[] = [];
  const add = ({ from, to }: Span, shape: RegExp): void => {
    const [, opener, closer] = shape.exec(text.slice(from, to)) ?? [];
    if (opener) {
      pairs.push({
        opener: { from, to: from + opener.length },
        closer: closer ? { from: to - closer.length, to } : undefined,
      });
    }
  };
  root.cursor().iterate(({ name, node }) => {
    const { from, to } = node;
    if (name === "Comment") add(node, /^(<!--)[^]*?(-->)?$/);
    if (name === "AttributeValue") add(node, /^(["'])[^]*?(\1)?$/);
    if (name === "OpenTag" || name === "SelfClosingTag") add(node, /^(<)[^]*?(\/?>)?$/);
    if (name === "IncompleteTag" || name === "IncompleteCloseTag") pairs.push({ opener: { from, to } });
    if (name === "MismatchedCloseTag") pairs.push({ closer: { from, to } });
    const start = node.getChild("OpenTag");
    const end = node.getChild("CloseTag");
    if (start && !ELEMENTS_WITHOUT_END_TAG.test(text.slice(start.from, start.to))) {
      const closer = end && text[end.to - 1] === ">" ? { from: end.from, to: end.to } : undefined;
      pairs.push({ opener: { from, to: from + 1 }, closer });
    }
    if (name === "ScriptText") {
      const moved = (span?: Span): Span | undefined => span && { from: from + span.from, to: from + span.to };
      for (const { opener, closer } of pairsIn(text.slice(from, to), "js")) {
        pairs.push({ opener: moved(opener), closer: moved(closer) });
      }
    }
  });
  return pairs;
}

/**
 * The file as it was while its author was typing at `cursor`: the rest of the line and of all that it opens is not yet
 * written, but the closers of what is open are there, as an editor leaves them.
 */
export function halfWritten(text: string, pairs: readonly FoundPair[], cursor: number): string {
  const lineEnd = (offset: number): number => `${text}\n`.indexOf("\n", offset);
  let end = lineEnd(cursor);
  const whole = pairs.flatMap(({ opener, closer }) => (opener && closer ? { opener, closer } : []));
  for (const { opener, closer } of whole.toSorted((a, b) => a.opener.from - b.opener.from)) {
    if (opener.from >= cursor && opener.from < end) end = Math.max(end, lineEnd(closer.to));
  }
  const closers = whole
    .filter(({ opener, closer }) => opener.from < cursor && closer.from >= cursor && closer.from < end)
    .sort((a, b) => a.closer.from - b.closer.from)
    .map(({ closer }) => text.slice(closer.from, closer.to));
  return text.slice(0, cursor) + closers.join("") + text.slice(end);
}
