// Matches each of a block's definitions to one of the file's, or finds the scope where it belongs if it is new.
// A definition's namesakes are those of the file's that have the same name and signature.
import type { BlockOutline } from "./block-outline";
import { keepsMostLines } from "./hunks";
import { isListedIn } from "./imports";
import { indentOf } from "./indentation";
import { isDefinition, extentOf, type Item, type Outline, overlaps, type Scope } from "./outline";
import { Refusal } from "./refusal";
import { headOf, type LineRange, type SourceText, textsOf, wordsOf } from "./source-text";

export interface PlacedItem {
  fresh: Item;
  scope: Scope;
  /** Absent if it is new. */
  old?: Item;
}

export interface TargetFile {
  file: SourceText;
  outline: Outline;
  selection?: LineRange;
}

const ONLY_IN_CLASSES = ["java", "c-sharp"];
const DATA = ["json", "yaml"];
const TAKES_SELF = /^[^(]*\(\s*(?:&(?:mut )?)?(?:self|cls)\b/;

/** Undefined if the tree leaves any doubt. */
export function placeBlock(block: BlockOutline, target: TargetFile): PlacedItem[] | undefined {
  // Statements at several depths are a stretch of some body, which only happens to parse.
  if (new Set(block.items.map(({ lines }) => indentOf(block.source.line(lines.from)))).size > 1) return undefined;
  if (block.isIndented && block.items.every(({ kind }) => kind === "import")) return undefined;
  const placer = new Placer(block, target);
  const found = block.items.map((fresh) => ({ fresh, namesakes: placer.namesakesOf(fresh) }));
  const placed = found.map(({ fresh, namesakes: [old, another] }): PlacedItem | undefined => {
    if (old) placer.refuseIfAnother(old, fresh);
    if (old) return another || !placer.isSureMatch(old, fresh) ? undefined : { fresh, old, scope: old.scope };
    const sibling = found.find(
      (other) =>
        other.namesakes[0] && isDefinition(other.fresh) && placer.isMember(other.fresh) === placer.isMember(fresh),
    );
    const scope = placer.scopeOfNew(fresh, sibling?.namesakes[0]?.scope);
    return scope && { fresh, scope };
  });
  return placed.every((each) => each !== undefined) ? placed : undefined;
}

class Placer {
  private readonly grammar: string;
  private readonly isData: boolean;
  /** The block starts at the top level of a data file. Braces say so, and so does a key that the top level has. */
  private readonly isRooted: boolean;

  constructor(
    private readonly block: BlockOutline,
    private readonly target: TargetFile,
  ) {
    this.grammar = target.file.language.grammar ?? "";
    this.isData = DATA.includes(this.grammar);
    const hasTopKey = block.items.some((item) => namesakesIn(target.outline.members, item).length > 0);
    this.isRooted = this.isData && !block.within && (this.grammar === "json" || hasTopKey);
  }

  /** Whether it looks as if it came from inside something. */
  isMember(fresh: Item): boolean {
    const { within, isIndented, source } = this.block;
    const { outline } = this.target;
    const overloaded = this.grammar === "cpp" ? outline.all.filter(({ name }) => name === fresh.name) : [];
    const overloadsMember = overloaded.length > 0 && overloaded.every(({ scope }) => scope !== outline);
    const isMethod =
      fresh.kind === "function" &&
      (ONLY_IN_CLASSES.includes(this.grammar) || overloadsMember || takesSelf(fresh, source));
    return fresh.kind !== "import" && (within !== undefined || isIndented || isMethod);
  }

  namesakesOf(fresh: Item): Item[] {
    const { outline, file } = this.target;
    const listing = fresh.kind === "import" && outline.members.find(({ name }) => isListedIn(name, fresh.name));
    if (listing) return [listing];
    if (!isDefinition(fresh)) return namesakesIn(outline.members, fresh).slice(0, 1);
    if (this.isData) return narrowed(namesakesIn(this.isRooted ? outline.members : outline.all, fresh), this.target);
    const mayBe = (old: Item): boolean => {
      if (this.isMember(fresh)) return old.scope !== outline;
      if (old.scope === outline) return true;
      // A function is not the method of its name, nor a variable the key.
      if (fresh.kind === "function") return !takesSelf(old, file) || fresh.decorators.length > old.decorators.length;
      return (
        fresh.kind === "type" || (!old.scope.hasCommas && headOf(file.line(old.lines.from)) === this.headOf(fresh))
      );
    };
    return narrowed(namesakesIn(outline.all, fresh).filter(mayBe), this.target);
  }

  /**
   * Refuses where `fresh` may as well be a second definition as a new version of `old`. A model could tell no better.
   */
  refuseIfAnother(old: Item, fresh: Item): void {
    const { file, selection } = this.target;
    const was = file.slice(old.body ?? old.lines);
    const now = this.block.source.slice(fresh.body ?? fresh.lines);
    if (keepsMostLines(was, now) || overlaps(old.lines, selection)) return;
    if (old.mayRepeat) {
      throw new Refusal(
        `it may be a second ${old.name} or a new version of the first; select the one that it replaces`,
      );
    }
    const oldWords = wordsOf(textsOf(was).join(" "));
    const freshWords = new Set(wordsOf(textsOf(now).join(" ")));
    if (old.name === "__main__" && oldWords.filter((word) => freshWords.has(word)).length <= oldWords.length / 2) {
      throw new Refusal("its `if __name__` block may be only an example; select the file's to have that replaced");
    }
    if (this.isRooted && old.name === "kind") throw new Refusal("it is a document of another kind");
  }

  /** An assignment may be one of several to its name, the others inside functions. */
  isSureMatch(old: Item, fresh: Item): boolean {
    const { within, items } = this.block;
    if (
      this.isData ||
      old.kind !== "value" ||
      old.isContainer ||
      within ||
      items.some(({ kind }) => kind !== "value")
    ) {
      return true;
    }
    return this.countLinesLike(fresh) <= 1;
  }

  /** `beside` is the scope of a neighbour in the block that the file has. */
  scopeOfNew(fresh: Item, beside: Scope | undefined): Scope | undefined {
    const { outline, file } = this.target;
    // Where the file does not parse, the outline may have missed it.
    if (outline.errors.some(({ from, to }) => file.text.slice(from, to).includes(fresh.name))) return undefined;
    if (fresh.kind === "import" || this.isRooted) return outline;
    if (!this.isData && this.mayBeLocal(fresh)) return undefined;
    if (beside) return beside.isContainer || fresh.kind === "function" ? beside : undefined;
    if (this.isMember(fresh)) return holderOf(fresh, this.block, this.target);
    return this.isData ? undefined : outline;
  }

  /** Whether it could as well be a statement from inside a function. */
  private mayBeLocal(fresh: Item): boolean {
    const { within, items, source } = this.block;
    if (within) return false;
    const { text } = source.line(fresh.lines.from);
    const isStatement = fresh.kind === "other" || /^[^(:]*:?=/.test(text);
    if (isStatement && this.countLinesLike(fresh) > 0) return true;
    if (fresh.kind !== "other" && fresh.kind !== "value") return false;
    const isGlobal =
      /^[A-Z][A-Z\d_]+$/.test(fresh.name) ||
      /^(?:export|pub) /.test(text) ||
      (this.grammar === "go" && text.startsWith("const "));
    return !isGlobal && items.every(({ kind }) => kind === "other" || kind === "value");
  }

  private countLinesLike(fresh: Item): number {
    const head = this.headOf(fresh);
    return this.target.file.lines.filter((line) => headOf(line) === head).length;
  }

  private headOf({ lines }: Item): string {
    return headOf(this.block.source.line(lines.from));
  }
}

function takesSelf({ from, to }: Item, { text }: SourceText): boolean {
  return TAKES_SELF.test(text.slice(from, to));
}

/** The members of a block's container, within the file's. */
export function placeMembers(old: Item, fresh: Item): PlacedItem[] | undefined {
  const placed = fresh.members.map((member) => {
    const [only, another] = namesakesIn(old.members, member);
    return another && member.kind !== "other" ? undefined : { fresh: member, old: only, scope: old };
  });
  return placed.every((each) => each !== undefined) ? placed : undefined;
}

function namesakesIn(items: readonly Item[], { key, condition }: Item): Item[] {
  return items.filter((item) => item.key === key && (!condition || !item.condition || item.condition === condition));
}

/** The selection settles which of several is meant, and failing that the top level does. */
function narrowed(namesakes: Item[], { outline, selection }: TargetFile): Item[] {
  const selected = namesakes.filter((item) => overlaps(extentOf(item), selection));
  const inSelectedScope = namesakes.filter(({ scope }) =>
    outline.all.some((item) => item === scope && overlaps(item.lines, selection)),
  );
  const top = namesakes.filter(({ scope }) => scope === outline);
  return [selected, inSelectedScope, top].find(({ length }) => length === 1) ?? namesakes;
}

/** The class or object that a new member must be meant for. */
function holderOf(
  fresh: Item,
  { within, isIndented }: BlockOutline,
  { outline, selection, file }: TargetFile,
): Scope | undefined {
  const isData = DATA.includes(file.language.grammar ?? "");
  if (isIndented && !within && fresh.kind !== "function") return undefined;
  const holders: (Item | Outline)[] = outline.all.filter(
    (item) => item.isContainer && item.kind === (within ?? "type") && !item.hasError,
  );
  if (isData) holders.unshift(outline);
  const innermost = holders.filter(
    (holder) =>
      !("lines" in holder) ||
      !holder.members.some(
        (member) => holders.includes(member) && member.members.some(({ kind }) => kind === "function"),
      ),
  );
  const selected = holders.findLast(
    (holder) =>
      "lines" in holder && selection && holder.lines.from <= selection.from && selection.to <= holder.lines.to,
  );
  const overloading = holders.filter(({ members }) => members.some(({ name }) => name === fresh.name));
  return selected ?? [overloading, innermost].find(({ length }) => length === 1)?.[0];
}
