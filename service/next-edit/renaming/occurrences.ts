// What the syntax tree says of each place where a name stands. The result is plain data in the document's offsets, so
// what is learnt from separate parses fits together.
import type { Text } from "@codemirror/state";
import type { Node } from "@vscode/tree-sitter-wasm";
import type { Span, TreeParser } from "../../syntax/parsers";
import { occurrencesOf, textIn } from "../changes";
import type { Binding, Scoping } from "./scoping";
import { type Piece, STATEMENT_PARSE_MS } from "../../syntax/statements";

const ACCESSORS = new Set([".", "?.", "optional_chain", "->", "::"]);

export interface Scope extends Span {
  kind: "file" | "function" | "class" | "block";
}

export interface Declaration {
  binding: Binding;
  scope: Scope;
  /** The part of the scope in which the name still means what it did outside. */
  hiddenIn?: Span;
}

export interface Occurrence {
  at: number;
  /** `own-member` is reached through `this` or `self`. `other` is another object's member, a key, a string or a comment. */
  kind: "variable" | "own-member" | "other";
  /** The innermost first. */
  scopes: Scope[];
  declaration?: Declaration;
  /** It is named in `global` or `nonlocal`, so that assignments in its function declare nothing. */
  isOuter?: boolean;
  isImported?: boolean;
  isCall?: boolean;
  isType?: boolean;
  isShorthand?: boolean;
  /** Where the same name closes the element that this one opens. */
  closingTagAt?: number;
}

export function isSameScope(one: Scope | undefined, other: Scope | undefined): boolean {
  return one?.from === other?.from && one?.kind === other?.kind;
}

/** Every occurrence of `name` in `pieces`. One that the grammar could not place counts as `other`. */
export function readOccurrences(
  name: string,
  { text, pieces, parser, scoping }: { text: Text; pieces: Piece[]; parser: TreeParser; scoping: Scoping },
): Occurrence[] {
  const source = `${pieces.map((piece) => textIn(text, piece)).join("\n")}\n`;
  const reader = new OccurrenceReader(scoping, pieces, text.length);
  const places = pieces.flatMap((piece) => occurrencesOf(name, text, piece));
  const read = (root?: Node): Occurrence[] =>
    places.map((at) => (root && reader.read(root, at, name.length)) ?? { at, kind: "other", scopes: [] });
  return parser.read(source, read, STATEMENT_PARSE_MS) ?? read();
}

class OccurrenceReader {
  /** Where each piece starts in the parsed text. */
  private readonly starts: number[];

  constructor(
    private readonly scoping: Scoping,
    private readonly pieces: Piece[],
    private readonly documentLength: number,
  ) {
    let next = 0;
    this.starts = pieces.map(({ from, to }) => (next += to - from + 1) - (to - from + 1));
  }

  read(root: Node, at: number, length: number): Occurrence | undefined {
    const { names, memberNames } = this.scoping;
    const index = this.pieces.findLastIndex(({ from }) => from <= at);
    const start = (this.starts[index] ?? 0) + at - (this.pieces[index]?.from ?? 0);
    const node = root.descendantForIndex(start, start + length);
    if (!node || !(has(names, node.type) || has(memberNames, node.type))) return undefined;
    const path = [node];
    for (let outer = node.parent; outer; outer = outer.parent) path.push(outer);
    const [, parent] = path;
    if (!parent || path.some(({ isError }) => isError)) return undefined;

    const scopes = path.flatMap((each, depth) => this.scopeOf(each, path[depth - 1]) ?? []);
    const found = { at, scopes, ...this.traitsOf(node, parent) };
    const accessor = node.previousSibling;
    if (accessor && ACCESSORS.has(accessor.type)) {
      if (!this.isOwnObject(accessor.previousSibling, path)) return { ...found, kind: "other" };
      return { ...found, kind: "own-member", declaration: this.memberAssignedIn(path, scopes) };
    }
    if (fills(this.scoping.foreign, node, parent) || this.scoping.isForeign?.(node, parent))
      return { ...found, kind: "other" };
    const declaration = this.declarationOf(path);
    const isKey = has(memberNames, node.type) && declaration?.scope.kind !== "class";
    return isKey
      ? { ...found, kind: "other" }
      : { ...found, kind: "variable", declaration, isImported: fills(this.scoping.imports, node, parent) };
  }

  private traitsOf(node: Node, parent: Node): Partial<Occurrence> {
    const { shorthands, isShorthand, types } = this.scoping;
    const hasArguments = /^(?:argument_list|formal_parameters)$/.test(node.nextSibling?.type ?? "");
    const closingTag = parent.type === "jsx_opening_element" && parent.parent?.lastChild?.childForFieldName("name");
    return {
      isShorthand: has(shorthands, node.type) || has(shorthands, parent.type) || isShorthand?.(node, parent),
      // A constructor bears its class's name.
      isCall: hasArguments && node.type !== "type_identifier" && parent.type !== "constructor_declaration",
      isType: fills(types, node, parent),
      isOuter: /^(?:global|nonlocal)_statement$/.test(parent.type),
      closingTagAt: closingTag ? this.spanOf(closingTag).from : undefined,
    };
  }

  /** Whether it is the object of the nearest class. */
  private isOwnObject(object: Node | null, path: Node[]): boolean {
    const { selves, classes, rebindsSelf } = this.scoping;
    const binder = path.find(({ type }) => has(rebindsSelf, type) || has(classes, type));
    const isOfClass = !binder || has(classes, binder.type) || has(classes, binder.parent?.type ?? "");
    return isOfClass && has(selves, object?.text ?? "");
  }

  /** `path` leads from a name up to the root. */
  private declarationOf(path: Node[]): Declaration | undefined {
    const { patterns, declares, constants } = this.scoping;
    let depth = 0;
    while (fills(patterns, path[depth], path[depth + 1])) depth++;
    const [name, pattern, declarer] = [path[0], path[depth], path[depth + 1]];
    const binding = (Object.keys(declares) as Binding[]).find((each) => fills(declares[each], pattern, declarer));
    if (!name || !declarer || !binding) return undefined;
    if ((depth > 0 || binding === "sequential") && constants?.test(name.text)) return undefined;

    const scope = path
      .slice(depth + (binding === "named" ? 2 : 1))
      .flatMap((each) => this.scopeOf(each) ?? [])
      .find(({ kind }) => binding !== "assigned" || kind !== "block");
    if (!scope) return undefined;
    const value = declarer.childForFieldName("value") ?? declarer.childForFieldName("right");
    if (binding === "parameter") return { binding, scope, hiddenIn: this.spanOf(declarer) };
    if (binding === "iterated") return { binding, scope, hiddenIn: value ? this.spanOf(value) : undefined };
    if (binding !== "sequential") return { binding, scope };
    // Order does not matter among a file's or a class's own declarations.
    if (scope.kind === "file" || scope.kind === "class") return { binding: "hoisted", scope };
    return { binding, scope, hiddenIn: { from: scope.from, to: this.spanOf(value ?? name).to } };
  }

  private memberAssignedIn([, access, statement, ...outer]: Node[], scopes: Scope[]): Declaration | undefined {
    const { declares, functions, initializer } = this.scoping;
    const method = outer.find(({ type }) => has(functions, type));
    const scope = scopes.find(({ kind }) => kind === "class");
    const isInInitializer = initializer !== undefined && method?.childForFieldName("name")?.text === initializer;
    return scope && isInInitializer && fills(declares.assigned, access, statement)
      ? { binding: "assigned", scope }
      : undefined;
  }

  /** With `child`, undefined also if that lies outside the node's own scope, as a Python class's bases do. */
  private scopeOf(node: Node, child?: Node): Scope | undefined {
    const { functions, classes, blocks } = this.scoping;
    if (!node.parent) return { kind: "file", from: 0, to: this.documentLength };
    if (child && fills("class_definition.superclasses function_definition.return_type", child, node)) return undefined;
    if (has(functions, node.type)) return { kind: "function", ...this.spanOf(node) };
    if (has(classes, node.type)) return { kind: "class", ...this.spanOf(node) };
    return has(blocks, node.type) ? { kind: "block", ...this.spanOf(node) } : undefined;
  }

  private spanOf({ startIndex, endIndex }: Node): Span {
    const [first = 0, last = 0] = [startIndex, endIndex].map((at) => this.starts.findLastIndex((start) => start <= at));
    const inDocument = (at: number, piece: number): number =>
      at - (this.starts[piece] ?? 0) + (this.pieces[piece]?.from ?? 0);
    const realEnd = last > first ? this.pieces[first]?.blockEnd : undefined;
    return { from: inDocument(startIndex, first), to: realEnd ?? inDocument(endIndex, last) };
  }
}

const lists = new Map<string, Set<string>>();

function wordsOf(list: string = ""): Set<string> {
  const words = lists.get(list) ?? new Set(list.match(/\S+/g));
  lists.set(list, words);
  return words;
}

function has(list: string | undefined, word: string): boolean {
  return wordsOf(list).has(word);
}

/** Whether `child` is in one of these slots of `parent`. */
function fills(slots: string | undefined, child: Node | undefined, parent: Node | undefined): boolean {
  if (!child || !parent) return false;
  const { type } = parent;
  return [...wordsOf(slots)].some((slot) => {
    if (!slot.startsWith(`${type}.`)) return slot === type;
    return parent.childrenForFieldName(slot.slice(type.length + 1)).some((each) => each?.id === child.id);
  });
}
