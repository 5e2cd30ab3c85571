import type { ChangeDesc, Text } from "@codemirror/state";
import type { Span } from "../../syntax/parsers";
import { type Change, changesBetween, isWord, occurrencesOf, textIn, wholeLines, wholeWords } from "../changes";
import { type Edit, spanAfter, typesWord } from "../history";
import type { Moment, Offers } from "../offer";
import { Bindings, type Grammar } from "./bindings";
import { isSameScope, type Occurrence, type Scope } from "./occurrences";
import { STATEMENT_CHARACTERS_MAX } from "../../syntax/statements";

/** In a large scope, this many lines that begin like the declaration's are checked for being another one. */
const LOOKALIKES_MAX = 8;
/** This many places where the new name already stands are checked for being hidden by it. */
const NAMESAKES_MAX = 8;
/** The user may have begun with some of the uses, within this many edits before the declaration. */
const EARLIER_EDITS = 8;

/** Tree-sitter takes these for names where only a name could stand. */
const KEYWORD =
  /^(?:_|async|await|break|case|class|const|continue|def|do|else|export|fn|for|func|function|if|import|in|let|mut|new|return|static|try|var|void|while)$/;

/** What the editor's own language server says, in the offsets of the text before the rename. */
export interface References {
  declaration: number;
  uses: number[];
}

/** A declaration whose name the user has changed. Its uses are worked out on the text as it was, in which they still resolve. */
export class Rename {
  /** The new name for which the user wants no more offers. */
  private dismissedFor?: string;
  private readonly verdicts = new Map<number, boolean>();
  private readonly soundNames = new Map<string, boolean>();
  private places?: number[];

  private constructor(
    /** The text before the edit. */
    readonly before: Text,
    readonly at: number,
    readonly oldName: string,
    /** Absent if only the editor knows this declaration. */
    private readonly tree: { bindings: Bindings; declaration: Occurrence; scope: Scope } | undefined,
    private readonly grammar: Grammar | undefined,
    private readonly references: ReadonlySet<number>,
  ) {}

  /** Undefined unless the word at `span` is a declaration, and the only one that its uses could mean. */
  static *of(
    before: Text,
    span: Span,
    grammar: Grammar | undefined,
    references: References | undefined,
  ): Generator<undefined, Rename | undefined> {
    const at = span.from;
    const name = textIn(before, span);
    const known = references?.declaration === at ? references.uses : undefined;
    const bindings = grammar && new Bindings(name, before, grammar);
    const declaration = bindings?.at(at);
    const scope = declaration?.declaration?.scope;
    if (!bindings || !declaration || !scope)
      return known && new Rename(before, at, name, undefined, grammar, new Set(known));

    if (declaration.isImported || !(yield* isOnlyDeclaration(declaration, scope, bindings, before))) return undefined;
    // For `{ name } = object`, the editor's references include those of the object's member.
    const trusted = new Set(declaration.isShorthand ? [] : known);
    return new Rename(before, at, name, { bindings, declaration, scope }, grammar, trusted);
  }

  /** What the declaration is called now. `edits` begin with the rename's own. */
  newName(edits: readonly Edit[]): string | undefined {
    const text = edits.at(-1)?.after;
    const from = edits.reduce((at, { changes }) => changes.mapPos(at, -1), this.at);
    const word = text && wholeWords(text, { from, to: from });
    const name = word?.from === from ? text?.sliceString(from, word.to) : undefined;
    return name && name !== this.oldName && !/^\p{N}/u.test(name) ? name : undefined;
  }

  /** Where the uses that have been found so far are now, whether or not they have been changed. */
  usesAfter(edits: readonly Edit[]): Span[] {
    const uses = [...this.verdicts].filter(([, isUse]) => isUse);
    return uses.map(([at]) => spanAfter(edits, { from: at, to: at + this.oldName.length }));
  }

  /** The uses that still have the old name, from the cursor down and then from the top. */
  *offers({ document: { text }, cursor, edits: all }: Moment, edits: readonly Edit[]): Offers {
    const { oldName } = this;
    const newName = this.newName(edits);
    const since = edits.map(({ changes }) => changes.desc).reduce((all, next) => all.composeDesc(next));
    if (!newName || newName === this.dismissedFor || !this.isOnlyRenamed(text, since)) return;
    const earlier = all.slice(0, -edits.length).slice(-EARLIER_EDITS);
    if (!this.soundNames.has(newName)) this.soundNames.set(newName, this.takes(newName, earlier));
    if (!this.soundNames.get(newName)) return;
    const first = since.invertedDesc.mapPos(cursor, -1) - oldName.length;
    const places = (this.places ??= this.findPlaces());
    const spanOf = (at: number): Span => ({ from: since.mapPos(at, 1), to: since.mapPos(at, 1) + oldName.length });
    const isStale = (at: number): boolean =>
      textIn(text, wholeWords(text, spanOf(at))) === oldName && !this.isSpeltOut(text, spanOf(at), newName);

    for (const at of [...places.filter((at) => at >= first), ...places.filter((at) => at < first)]) {
      if (!isStale(at) || !(yield* this.isUse(at)) || this.wouldBeCaptured(at, newName)) continue;
      const closingTag = this.tree?.bindings.at(at).closingTagAt;
      const together = closingTag !== undefined && isStale(closingTag) ? [at, closingTag] : [at];
      yield {
        source: "rename",
        title: `Rename ${oldName} to ${newName}`,
        changes: together.map((each) => ({ ...spanOf(each), insert: this.replacementAt(each, newName) })),
        endSeries: () => (this.dismissedFor = newName),
      };
    }
  }

  /** Reads the uses among these spans of the present text, so that `usesAfter` has them. */
  *readUsesAt(spans: readonly Span[], edits: readonly Edit[]): Generator<undefined, void> {
    for (const at of (this.places ??= this.findPlaces())) {
      const { from } = spanAfter(edits, { from: at, to: at });
      if (spans.some((span) => span.from <= from && from <= span.to)) yield* this.isUse(at);
    }
  }

  /**
   * The old name must have gone, as it has not once a new parameter stands complete before it. With another type or value
   * too, it is another thing, which the old uses need not want.
   */
  private isOnlyRenamed(text: Text, since: ChangeDesc): boolean {
    const { before, at } = this;
    const line = before.lineAt(at);
    const now = wholeLines(text, { from: since.mapPos(line.from, -1), to: since.mapPos(line.to, 1) });
    const changes = changesBetween(line.text, textIn(text, now), line.from);
    const isHarmless = (change: Change): boolean => {
      const old = textIn(before, change);
      if (old === this.oldName || old.trim() === "") return true;
      // Two parameters may be renamed one after the other.
      const bindings = isWord(change.insert) && this.grammar && new Bindings(old, before, this.grammar);
      return !!bindings && bindings.at(change.from).declaration !== undefined;
    };
    return changes.some(({ from, to }) => from <= at && at < to) && changes.every(isHarmless);
  }

  /** A shorthand that has become `old: new` still has the old name. */
  private isSpeltOut(text: Text, { from, to }: Span, newName: string): boolean {
    const length = newName.length + 2;
    return (
      text.sliceString(to, to + length) === `: ${newName}` || text.sliceString(from - length, from) === `${newName}: `
    );
  }

  private findPlaces(): number[] {
    const { tree, references, before, oldName } = this;
    const known = [...references].filter((at) => textIn(before, wholeWords(before, { from: at, to: at })) === oldName);
    const found = tree?.bindings.placesIn(tree.scope) ?? [];
    const places = known.length > 0 ? [...new Set([...found, ...known])].sort((a, b) => a - b) : found;
    return places.filter((at) => at !== this.at);
  }

  private *isUse(at: number): Generator<undefined, boolean> {
    const verdict = this.verdicts.get(at) ?? (this.references.has(at) || (yield* this.resolvesHere(at)));
    this.verdicts.set(at, verdict);
    return verdict;
  }

  private *resolvesHere(at: number): Generator<undefined, boolean> {
    if (!this.tree) return false;
    const { bindings, scope } = this.tree;
    yield* bindings.read([at]);
    const use = bindings.at(at);
    const scopes = bindings.scopesOf(use);
    // A namesake may be declared anywhere in the scopes between the two.
    const between = scopes[scopes.findIndex((each) => isSameScope(each, scope)) - 1];
    if (between) yield* bindings.read(bindings.declarablePlacesIn(between, use));
    return bindings.resolve(use)?.at === this.at;
  }

  /** Whether the declaration still is one under this name, and the first. A keyword, or a name in use, is not taken. */
  private takes(newName: string, earlier: readonly Edit[]): boolean {
    if (!this.tree) return true;
    // That is how a parameter is marked as no longer used.
    if (newName === `_${this.oldName}` && this.tree.scope.kind === "function") return false;
    if (KEYWORD.test(newName)) return false;
    const bindings = this.tree.bindings.renamed(this.at, newName);
    const declaration = bindings.at(this.at);
    const scope = declaration.declaration?.scope;
    if (!scope || bindings.declarationsIn(scope, declaration).length !== 1) return false;
    if (earlier.some((edit) => typesWord(edit, newName))) return true;
    // It would hide an outer name that its scope uses.
    return this.tree.bindings
      .placesOf(newName, this.tree.scope)
      .slice(0, NAMESAKES_MAX)
      .map((at) => (at > this.at ? at + newName.length - this.oldName.length : at))
      .every((at) => bindings.resolve(bindings.at(at))?.at !== this.at);
  }

  /** Whether the new name would mean something else at this use. */
  private wouldBeCaptured(use: number, newName: string): boolean {
    if (!this.tree) return false;
    const { bindings, scope } = this.tree;
    const scopes = bindings.scopesOf(bindings.at(use));
    const between = scopes.slice(
      0,
      Math.max(
        0,
        scopes.findIndex((each) => isSameScope(each, scope)),
      ),
    );
    const near = between.findLast(({ from, to }) => to - from <= STATEMENT_CHARACTERS_MAX);
    if (!near || occurrencesOf(newName, this.before, near).length === 0) return false;
    const renamed = bindings.renamed(use, newName);
    const found = renamed.resolve(renamed.at(use))?.declaration?.scope;
    return between.some((each) => isSameScope(each, found));
  }

  /** In `{ name }` one word is both a key and a variable, and only one of the two has been renamed. */
  private replacementAt(at: number, newName: string): string {
    const { tree, grammar, oldName, before } = this;
    const bindings = tree?.bindings ?? (grammar && new Bindings(oldName, before, grammar));
    if (!bindings?.at(at).isShorthand) return newName;
    return tree && tree.scope.kind !== "class" ? `${oldName}: ${newName}` : `${newName}: ${oldName}`;
  }
}

/** An overload, a later assignment and a line that has just been duplicated are not renames. */
function* isOnlyDeclaration(
  declaration: Occurrence,
  scope: Scope,
  bindings: Bindings,
  text: Text,
): Generator<undefined, boolean> {
  const line = text.lineAt(declaration.at);
  const lead = line.text.slice(0, declaration.at - line.from);
  const isLookalike = (at: number): boolean => bindings.leadOf(at) === lead;
  const places = bindings.placesIn(scope);
  const isLarge =
    scope.to - scope.from > STATEMENT_CHARACTERS_MAX && scope.kind !== "function" && scope.kind !== "block";
  yield* bindings.read(isLarge ? places.filter(isLookalike).slice(0, LOOKALIKES_MAX) : places);

  return bindings.declarationsIn(scope, declaration).every(({ at, declaration: other }) => {
    if (at === declaration.at) return true;
    if (text.lineAt(at).text === line.text && Math.abs(text.lineAt(at).number - line.number) === 1) return false;
    return other?.binding === "sequential" || (other?.binding === "assigned" && at > declaration.at);
  });
}
