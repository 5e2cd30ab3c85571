// A file's definitions, from its syntax tree.
import type { Node } from "@vscode/tree-sitter-wasm";
import { countMisaligned } from "../syntax/alignment";
import { errorsUnder, type Span, type TreeParser } from "../syntax/parsers";
import { indentOf } from "./indentation";
import { Refusal } from "./refusal";
import { bareValueOf, childrenOf, type Shape, shapeOf } from "./shapes";
import type { LineRange, SourceText } from "./source-text";

const DEPTH_MAX = 12;
const DECORATORS = /^(?:decorator|attribute_item|attribute_list|annotation|marker_annotation)$/;
/** Their children count as their parent's. */
const TRANSPARENT = /^(?:preproc_ifdef|statement_list|enum_body_declarations)$/;
const COMMA_SEPARATED = /^(?:object|dictionary|hash|flow_mapping|enum_body|enumerator_list|enum_variant_list)$/;

export interface Scope {
  members: Item[];
  hasCommas: boolean;
  isContainer: boolean;
}

/** A statement or a member. Its span starts after its comments and decorators, and ends before any comma. */
export interface Item extends Scope, Span, Pick<Shape, "kind" | "name" | "mayRepeat"> {
  /** Equal for two versions of one definition. It is the name and variant, or for a statement with no name its text. */
  key: string;
  /** When it is compiled, as in `#[cfg(unix)]`. Empty if it does not say. */
  condition: string;
  lines: LineRange;
  decorators: LineRange[];
  /** Directly above it. May be empty. */
  comments: LineRange;
  /** The lines between its header and its closer. */
  body?: LineRange;
  /** The elements, if its value is a list. */
  elements?: string[];
  /** It shares a line with other code. */
  isInline: boolean;
  hasError: boolean;
  scope: Scope;
}

export interface Outline extends Scope {
  /** Every item, at any depth. */
  all: Item[];
  errors: Span[];
  /** How many statements have an indentation that the language would refuse. */
  misaligned: number;
}

export function outlineOf(source: SourceText, parser: TreeParser): Outline {
  const grammar = source.language.grammar ?? "";
  const all: Item[] = [];

  const fill = (scope: Scope, holder: Node | undefined, depth: number): void => {
    scope.hasCommas =
      COMMA_SEPARATED.test(holder?.type ?? "") || holder?.children.some((child) => child?.type === ",") === true;
    let decorators: LineRange[] = [];
    for (const node of depth < DEPTH_MAX ? membersOf(holder) : []) {
      if (
        DECORATORS.test(node.type) &&
        source.text.slice(node.endIndex, source.endOf(node.endPosition.row)).trim() === ""
      ) {
        decorators.push(rowsOf(node));
        continue;
      }
      const shape = shapeOf(node, grammar);
      const item = itemOf(node, shape, decorators, scope, source);
      decorators = [];
      // A function's own variables are no definitions, but the functions in it are.
      if (!scope.isContainer && item.kind !== "function" && item.kind !== "type") continue;
      scope.members.push(item);
      all.push(item);
      fill(item, shape.body, depth + 1);
    }
  };
  const found = parser.read(`${source.text}\n`, (root) => {
    const errors = errorsUnder(root);
    const misaligned = grammar === "python" ? countMisaligned(root) : 0;
    const outline: Outline = { members: [], hasCommas: false, isContainer: true, all, errors, misaligned };
    fill(outline, topOf(root, grammar), 0);
    return outline;
  });
  if (!found) throw new Refusal("it, or the file, takes too long to parse");
  return found;
}

/** Data is one object. Undefined if it is a list, or has several documents. */
function topOf(root: Node, grammar: string): Node | undefined {
  if (grammar === "html") return undefined;
  if (grammar !== "json" && grammar !== "yaml") return root;
  const [document, another] = childrenOf(root);
  const top = another ? undefined : bareValueOf(grammar === "yaml" ? childrenOf(document).at(-1) : document);
  return top?.type === "object" || top?.type === "block_mapping" ? top : undefined;
}

function membersOf(holder: Node | undefined): Node[] {
  return childrenOf(holder).flatMap((node) => {
    if (node.type === "php_tag" || node.type === "empty_statement") return [];
    return TRANSPARENT.test(node.type) ? membersOf(node).slice(Number(node.type === "preproc_ifdef")) : node;
  });
}

function itemOf(node: Node, shape: Shape, earlier: LineRange[], scope: Scope, source: SourceText): Item {
  const decorators = [...earlier, ...decoratorsIn(node, source)];
  const first = Math.max(node.startPosition.row, decorators.at(-1)?.to ?? 0);
  const from =
    first > node.startPosition.row ? source.startOf(first) + indentOf(source.line(first)).length : node.startIndex;
  const { to, last } = endOf(node, first, source);
  const top = decorators[0]?.from ?? first;
  let commentsFrom = top;
  const isOwnComment = (number: number): boolean =>
    source.line(number).kind === "comment" && !/("""|''')\s*$/.test(source.line(number).text);
  const isInline =
    source.text.slice(source.startOf(first), from).trim() !== "" ||
    !/^[\s,:]*(?:$|\/[/*]|#)/.test(source.text.slice(to, source.endOf(last)));
  while (
    !isInline &&
    isOwnComment(commentsFrom - 1) &&
    indentOf(source.line(commentsFrom - 1)).length <= indentOf(source.line(first)).length + 1
  ) {
    commentsFrom--;
  }

  const { kind, name, variant = "", body, list, mayRepeat, isContainer = false } = shape;
  return {
    kind: name === "" ? "other" : kind,
    name,
    from,
    to,
    decorators,
    scope,
    isInline,
    mayRepeat,
    condition:
      decorators.map(({ from }) => source.line(from).text.trim()).find((text) => text.startsWith("#[cfg(")) ?? "",
    key:
      name === ""
        ? source.text.slice(from, to).replace(/\s+/g, " ")
        : `${kind === "import" ? "import " : ""}${name} ${variant}`,
    lines: { from: first, to: last + 1 },
    comments: { from: commentsFrom, to: top },
    body: body && bodyLinesOf(body, { from: first, to: last + 1 }, source),
    elements: list && childrenOf(list).map(({ text }) => text.replace(/\s+/g, " ").trim()),
    members: [],
    hasCommas: false,
    isContainer,
    hasError: node.hasError,
  };
}

/** Those that have their lines to themselves. */
function decoratorsIn(node: Node, source: SourceText): LineRange[] {
  const leading = node.children.flatMap((child) => (child?.type === "modifiers" ? child.children : child));
  const end = leading.findIndex((child) => !child || !(DECORATORS.test(child.type) || child.type.endsWith("comment")));
  return leading
    .slice(0, end)
    .flatMap((child) =>
      child && source.text.slice(child.endIndex, source.endOf(child.endPosition.row)).trim() === ""
        ? rowsOf(child)
        : [],
    );
}

/** Grammars differ on whose a comment at the end is, so indentation decides. */
function endOf(node: Node, first: number, source: SourceText): { to: number; last: number } {
  let last = node.endPosition.row - Number(node.endPosition.column === 0);
  const isCodeAt = (number: number): boolean =>
    source.line(number).kind !== "blank" &&
    !(source.line(number).kind === "comment" && /^\s*#/.test(source.line(number).text));
  while (last > first && !isCodeAt(last)) last--;
  const end = Math.min(node.endIndex, source.endOf(last));
  let to = end + (/^\s*;/.exec(source.text.slice(end, source.endOf(last)))?.[0].length ?? 0);

  const depth = indentOf(source.line(first)).length;
  for (let next = last + 1; source.language.isOffside && next < source.lines.length; next++) {
    const line = source.line(next);
    if (line.kind === "blank") continue;
    if (line.kind !== "comment" || indentOf(line).length <= depth) break;
    last = next;
    to = source.endOf(next);
  }
  return { to, last };
}

function bodyLinesOf(body: Node, item: LineRange, source: SourceText): LineRange {
  if (/^[{(]$/.test(body.firstChild?.type ?? "")) return { from: body.startPosition.row + 1, to: body.endPosition.row };
  // With no bracket, it starts after the header, before any comments.
  let headerEnd = body.previousSibling ?? body.parent?.previousSibling;
  while (headerEnd?.type === "comment") headerEnd = headerEnd.previousSibling;
  return { from: (headerEnd?.endPosition.row ?? item.from) + 1, to: item.to - Number(!source.language.isOffside) };
}

function rowsOf({ startPosition, endPosition }: Node): LineRange {
  return { from: startPosition.row, to: endPosition.row + 1 };
}

/** From its first comment to its last line. */
export function extentOf({ comments, lines }: Item): LineRange {
  return { from: comments.from, to: lines.to };
}

export function overlaps(one: LineRange, other: LineRange | undefined): boolean {
  return other !== undefined && one.from < other.to && other.from < one.to;
}

export function isDefinition({ kind }: Item): boolean {
  return kind !== "import" && kind !== "other";
}
