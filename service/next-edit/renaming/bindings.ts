import { Text } from "@codemirror/state";
import { indentationOf } from "../../syntax/indentation";
import type { Notation } from "../../syntax/notations/pairs";
import type { Span, TreeParser } from "../../syntax/parsers";
import { textIn, wordsIn } from "../changes";
import { isSameScope, type Occurrence, readOccurrences, type Scope } from "./occurrences";
import type { Scoping } from "./scoping";
import { Statements } from "../../syntax/statements";

const PLACES_READ_MAX = 50;

export interface Grammar {
  parser: TreeParser;
  scoping: Scoping;
  notation: Notation;
}

/** Which declaration each occurrence of one name in one text refers to. It parses a statement when first asked about it. */
export class Bindings {
  private readonly known = new Map<number, Occurrence>();
  private readonly declarable = new Map<string, number[]>();
  /** The widest span that has been searched. */
  private searched?: Span & { text: string; places: number[] };

  constructor(
    private readonly name: string,
    private readonly text: Text,
    private readonly grammar: Grammar,
    private readonly statements: Statements = new Statements(text, grammar.notation),
  ) {}

  /** Those of another name, if it stood at one place of this one. */
  renamed(at: number, newName: string): Bindings {
    const text = this.text.replace(at, at + this.name.length, Text.of([newName]));
    return new Bindings(newName, text, this.grammar, this.statements);
  }

  has(at: number): boolean {
    return this.known.has(at);
  }

  at(at: number): Occurrence {
    if (!this.known.has(at)) {
      const pieces = this.statements.around(at, this.text);
      for (const found of readOccurrences(this.name, { ...this.grammar, text: this.text, pieces }))
        if (!this.known.has(found.at)) this.known.set(found.at, found);
    }
    return this.known.get(at) ?? { at, kind: "other", scopes: [] };
  }

  /** Reads these occurrences, and yields after each parse. */
  *read(places: readonly number[]): Generator<undefined, void> {
    for (const at of places) {
      if (this.has(at)) continue;
      this.at(at);
      yield;
    }
  }

  placesIn(span: Span): number[] {
    const { searched } = this;
    if (searched && searched.from <= span.from && span.to <= searched.to)
      return searched.places.filter((at) => span.from <= at && at < span.to);
    const text = textIn(this.text, span);
    return (this.searched = { ...span, text, places: wordsIn(text, this.name, span.from) }).places;
  }

  /** Where another name stands. The text of a long file is slow to gather, so what has been searched is used again. */
  placesOf(other: string, span: Span): number[] {
    const { searched } = this;
    const isSame = searched?.from === span.from && searched.to === span.to;
    return wordsIn(isSame ? searched.text : textIn(this.text, span), other, span.from);
  }

  /** What stands before a place on its line. A name may have thousands, and the rope is slow to find as many lines. */
  leadOf(at: number): string {
    const { searched, text } = this;
    if (searched && searched.from < at && at < searched.to) {
      const lineBreak = searched.text.lastIndexOf("\n", at - searched.from);
      if (lineBreak >= 0) return searched.text.slice(lineBreak + 1, at - searched.from);
    }
    return text.sliceString(text.lineAt(at).from, at);
  }

  /** The places at which `scope`, or one of the scopes within it around `use`, could declare the name. */
  declarablePlacesIn(scope: Scope, use: Occurrence): number[] {
    const isSeen = this.scopesOf(use).some((each) => isSameScope(each, scope));
    const places = isSeen ? this.declarablePlacesOf(scope) : [];
    const inner = use.scopes[use.scopes.findIndex((each) => isSameScope(each, scope)) - 1];
    return inner ? [...places, ...this.declarablePlacesIn(inner, use)] : places;
  }

  /** Among those that have been read, in order. */
  declarationsIn(scope: Scope, use: Occurrence): Occurrence[] {
    const all = [...this.known.values()];
    if (all.some(({ isOuter, scopes }) => isOuter && scope.kind === "function" && isSameScope(scopes[0], scope)))
      return [];
    const isSameSort = ({ isCall, declaration }: Occurrence): boolean =>
      (!this.grammar.scoping.keepsCallsApart || isCall === use.isCall) &&
      (!use.isType || declaration?.binding === "named");
    return all
      .filter((each) => isSameScope(each.declaration?.scope, scope) && isSameSort(each))
      .sort((a, b) => a.at - b.at);
  }

  /** The scopes in which `use` is looked up, the innermost first. */
  scopesOf({ kind, scopes, declaration }: Occurrence): Scope[] {
    const { bareMembers } = this.grammar.scoping;
    if (kind === "other") return [];
    if (declaration) {
      const own = scopes.findIndex((scope) => isSameScope(scope, declaration.scope));
      return scopes.slice(own).filter((scope, depth) => depth === 0 || scope.kind !== "class");
    }
    if (kind === "own-member") return scopes.filter((scope) => scope.kind === "class").slice(0, 1);
    const seesMembers = (depth: number): boolean => bareMembers === "everywhere" || (depth === 0 && !!bareMembers);
    return scopes.filter((scope, depth) => scope.kind !== "class" || seesMembers(depth));
  }

  /** Judged by the occurrences that have been read. Undefined if none of them declares it. */
  resolve(use: Occurrence): Occurrence | undefined {
    if (use.declaration && use.declaration.binding !== "assigned") return use;
    for (const scope of this.scopesOf(use)) {
      const visible = this.declarationsIn(scope, use).filter(({ kind, declaration }) => {
        const { from = 0, to = 0 } = declaration?.hiddenIn ?? {};
        return (use.at < from || use.at >= to) && (kind !== "own-member" || use.kind === "own-member");
      });
      const found = visible.findLast(({ declaration }) => declaration?.binding === "sequential") ?? visible[0];
      if (found) return found;
    }
    return undefined;
  }

  private declarablePlacesOf(scope: Scope): number[] {
    const key = `${scope.kind} ${scope.from}`;
    const places = this.declarable.get(key) ?? this.shallowestOf(this.placesIn(scope), scope);
    this.declarable.set(key, places);
    return places;
  }

  /** A name that a long class uses in every method would take a second to read. Its own declarations are not indented further. */
  private shallowestOf(places: number[], scope: Scope): number[] {
    if (places.length <= PLACES_READ_MAX) return places;
    const { text } = this;
    const first = text.lineAt(scope.from);
    const depths = [...text.iterLines(first.number + 1, Math.min(text.lines, first.number + 20))]
      .filter((line) => line.trim() !== "")
      .map((line) => indentationOf(line).length);
    const depth = depths.find((each) => each > indentationOf(first.text).length) ?? 0;
    const deeper = new RegExp(`^[ \\t]{${depth + 1}}`);
    return places.filter((at) => !deeper.test(this.leadOf(at)));
  }
}
