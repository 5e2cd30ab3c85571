// Applies a block by its definitions: each replaces the file's definition of that name, or is added.
import { addBetweenNeighbours } from "./additions";
import type { BlockOutline } from "./block-outline";
import { hunksBetween, keepsMostLines } from "./hunks";
import { mergeImports } from "./imports";
import { baseOf, indentOf, type Reindent, shift } from "./indentation";
import { insertNew } from "./insertion";
import { isDefinition, type Item } from "./outline";
import { type BlockLine, hasPlaceholder, withUnknownPlaceholders } from "./placeholders";
import { type PlacedItem, placeMembers } from "./placement";
import { type Preamble, mergePreambles } from "./preamble";
import {
  headOf,
  isNonBlank,
  keyOf,
  type Line,
  type LineRange,
  type SourceText,
  type Splice,
  textsOf,
  wordsOf,
} from "./source-text";

/** A part of the file, and the part of the block that only a model can merge into it. */
export interface Rewrite {
  region: LineRange;
  block: readonly BlockLine[];
}

export interface Plan {
  splices: Splice[];
  rewrites: Rewrite[];
}

export interface MergeParts {
  file: SourceText;
  block: BlockOutline;
  reindent: Reindent;
  /** The block's decorators and imports are meant as they stand, as in a fix. */
  isExact: boolean;
}

const HAS_STATIC_TWINS = ["javascript", "typescript", "tsx"];
const LEAVES_FUNCTION = /^\s*(?:return|raise|throw)\b/;

export class DefinitionMerge {
  readonly plan: Plan = { splices: [], rewrites: [] };

  constructor(private readonly parts: MergeParts) {}

  /** Adds these definitions to the plan. False if one of them turns out to have no certain place. */
  add(given: readonly PlacedItem[]): boolean {
    const placed = given.map((each) => (each.old?.kind === "import" ? this.mergeImport(each, each.old) : each));
    const isUnsure = ({ fresh, old, scope }: PlacedItem): boolean => {
      if (old) return false;
      // A statement with no name may be a new version of one that is there.
      const isLikeOld =
        fresh.kind === "other" &&
        scope.members.some(
          (item) =>
            item.kind === "other" &&
            headOf(this.oldLines(item)[0] ?? { text: "" }) === headOf(this.freshLines(fresh)[0] ?? { text: "" }),
        );
      return isLikeOld || hasPlaceholder(this.freshLines(fresh));
    };
    const insertions = placed.some(isUnsure) ? undefined : insertNew(placed, this.parts);
    if (!insertions) return false;
    for (const { old, fresh } of placed) if (old && isDefinition(old)) this.merge(old, fresh);
    this.plan.splices.push(...insertions);
    return true;
  }

  private mergeImport(placed: PlacedItem, first: Item): PlacedItem {
    const { file, block, isExact } = this.parts;
    const { fresh, scope } = placed;
    if (first.isContainer && fresh.isContainer) {
      this.merge(first, fresh);
      return placed;
    }
    const text = block.source.text.slice(fresh.from, fresh.to);
    const textOf = ({ from, to }: Item): string => file.text.slice(from, to);
    const namesakes = scope.members.filter(({ key }) => key === first.key);
    const old = namesakes.find((item) => mergeImports(textOf(item), text) === textOf(item)) ?? first;
    const merged = mergeImports(textOf(old), text);
    if (merged === undefined) return { fresh, scope };
    const isCorrection = isExact && merged !== textOf(old) && wordsOf(text).length >= wordsOf(textOf(old)).length;
    if (merged !== textOf(old)) {
      this.plan.splices.push({ from: old.from, to: old.to, text: isCorrection ? text : merged });
    }
    return { ...placed, old };
  }

  private merge(old: Item, fresh: Item): void {
    const saved = { splices: this.plan.splices.length, rewrites: this.plan.rewrites.length };
    const hasMembers = old.isContainer && old.members.length > 0;
    if (!old.hasError && (hasMembers ? this.mergeContainer(old, fresh) : this.replace(old, fresh))) {
      return this.mergePreamble(old, fresh);
    }
    this.plan.splices.length = saved.splices;
    this.plan.rewrites.length = saved.rewrites;
    this.mergePreamble(old, fresh);
    this.plan.rewrites.push({
      region: old.lines,
      block: withUnknownPlaceholders(this.freshLines(fresh), this.oldLines(old)),
    });
  }

  /** Members that the block does not mention stay. */
  private mergeContainer(old: Item, fresh: Item): boolean {
    const { file, block } = this.parts;
    if (!fresh.isContainer) {
      return (
        this.freshLines(fresh)
          .slice(1)
          .every(({ kind }) => kind !== "code") && hasPlaceholder(this.freshLines(fresh))
      );
    }
    const members = placeMembers(old, fresh);
    if (!members || !this.add(members)) return false;

    const headerOf = ({ lines, body, members: [first] }: Item): LineRange | undefined =>
      body && body.from <= (first?.lines.from ?? Infinity) && body.from < lines.to
        ? { from: lines.from, to: body.from }
        : undefined;
    const was = headerOf(old);
    const now = headerOf(fresh);
    if (!was || !now || old.isInline) return true;
    // A header that only says less, such as `class Store:` for `class Store(Base):`, is there to give the place.
    const known = new Set(wordsOf(textsOf(file.slice(was)).join(" ")));
    const lines = this.moved(block.source.slice(now), old, fresh);
    if (!wordsOf(lines.join(" ")).every((word) => known.has(word))) {
      this.plan.splices.push({
        from: old.from,
        to: file.endOf(was.to - 1),
        text: this.withExport(lines.join("\n").trimStart(), old),
      });
    }
    return true;
  }

  private replace(old: Item, fresh: Item): boolean {
    const { file, block, reindent } = this.parts;
    const isOnlySignature = fresh.kind === "function" && !fresh.body && old.body !== undefined;
    if (isOnlySignature || this.mayBeStaticTwin(old, fresh)) return false;
    if (old.elements && !keepsElements(old.elements, fresh.elements)) return false;
    if (old.isInline || fresh.isInline) {
      this.plan.splices.push({ from: old.from, to: old.to, text: block.source.text.slice(fresh.from, fresh.to) });
      return !hasPlaceholder(this.freshLines(fresh));
    }
    const lines = withUnknownPlaceholders(this.freshLines(fresh), this.oldLines(old));
    const whole = hasPlaceholder(lines) ? this.aroundOldBody(lines, old, fresh) : this.moved(lines, old, fresh);
    if (!whole || (!hasPlaceholder(lines) && this.stopsShort(lines, old))) {
      const added = addBetweenNeighbours(lines, file, old.lines, reindent);
      this.plan.splices.push(...(added ?? []));
      return added !== undefined;
    }

    // The comma is the file's, and so is a comment at the end unless the block has one.
    const tail = block.source.text.slice(fresh.to, block.source.endOf(fresh.lines.to - 1));
    const text = whole.join("\n").trimStart();
    this.plan.splices.push({
      from: old.from,
      to: old.to,
      text: this.withExport(text.slice(0, text.length - tail.length), old),
    });
    const end = file.endOf(old.lines.to - 1);
    const comment = tail.replace(/^\s*,/, "");
    const afterComma = old.to + (/^\s*,/.exec(file.text.slice(old.to, end))?.[0].length ?? 0);
    if (comment.trim() !== "") this.plan.splices.push({ from: afterComma, to: end, text: comment });
    return true;
  }

  /** In JavaScript a class may have a static method and an instance method of one name. */
  private mayBeStaticTwin(old: Item, fresh: Item): boolean {
    const { file, block, isExact } = this.parts;
    const isStatic = ({ text }: SourceText, { from, to }: Item): boolean =>
      /^[^(=]*\bstatic\s/.test(text.slice(from, to));
    return (
      !isExact &&
      HAS_STATIC_TWINS.includes(file.language.grammar ?? "") &&
      isStatic(file, old) !== isStatic(block.source, fresh) &&
      !keepsMostLines(file.slice(old.body ?? old.lines), block.source.slice(fresh.body ?? fresh.lines))
    );
  }

  /** Whether the block has only the start of a definition. Where no bracket ends one, as in Python, that parses too. */
  private stopsShort(lines: readonly Line[], old: Item): boolean {
    const isEnded = !this.parts.file.language.isOffside && /(?:[};]\)?,?|\bend)\s*$/.test(lines.at(-1)?.text ?? "");
    const last = hunksBetween(this.oldLines(old), lines).at(-1);
    if (isEnded || !last || last.after) return false;
    const removed = last.removed.filter(({ kind }) => kind === "code");
    const added = last.added.filter(({ kind }) => kind === "code");
    const losesResult =
      LEAVES_FUNCTION.test(removed.at(-1)?.text ?? "") && !lines.some(({ text }) => LEAVES_FUNCTION.test(text));
    return removed.length > added.length && (added.length === 0 || losesResult);
  }

  /** If a body has one placeholder and is otherwise all new, that stands for all of the old body. */
  private aroundOldBody(lines: readonly BlockLine[], old: Item, fresh: Item): string[] | undefined {
    const at = lines.findIndex(({ isPlaceholder }) => isPlaceholder);
    const placeholder = lines[at];
    const header = (fresh.body?.from ?? 0) - fresh.lines.from;
    if (!old.body || !fresh.body || !placeholder || at < header || hasPlaceholder(lines.slice(at + 1))) {
      return undefined;
    }
    const body = this.parts.file.slice(old.body);
    const base = baseOf(body);
    const added = lines
      .slice(header, fresh.body.to - fresh.lines.from)
      .filter((line) => line !== placeholder && wordsOf(line.text).length > 0);
    const keys = new Set(body.map(keyOf));
    const heads = new Set(body.filter((line) => indentOf(line) === base).map(headOf));
    const isWrapped = added.some((line) => indentOf(line).length < indentOf(placeholder).length);
    const isBeside = (line: Line): boolean => !isWrapped && indentOf(line) === indentOf(placeholder);
    const mayBeOld = (line: Line): boolean =>
      keys.has(keyOf(line)) || (isBeside(line) && heads.has(headOf(line)) && headOf(line) !== "if");
    const next = lines.slice(at + 1).find(isNonBlank);
    const last = body.findLast(
      (line) => line.kind === "code" && indentOf(line) === base && wordsOf(line.text).length > 0,
    );
    const isUnreachable =
      next &&
      added.includes(next) &&
      indentOf(next) === indentOf(placeholder) &&
      LEAVES_FUNCTION.test(last?.text ?? "");
    if (!body.some(isNonBlank) || added.some(mayBeOld) || isUnreachable) return undefined;

    const docstring = /^\s*r?("""|''')/.test(body[0]?.text ?? "") ? body.findIndex(({ kind }) => kind === "code") : 0;
    const hasOwnDocstring = /^\s*r?("""|''')/.test(lines[header]?.text ?? "");
    const moved = this.moved(lines, old, fresh);
    const depth = indentOf({ text: moved[at] ?? "" });
    const rest = body.slice(Math.max(0, docstring));
    return [
      ...moved.slice(0, header),
      ...(hasOwnDocstring ? [] : textsOf(body.slice(0, Math.max(0, docstring)))),
      ...moved.slice(header, at),
      ...(isWrapped ? shift(rest, base, depth) : textsOf(rest)),
      ...moved.slice(at + 1),
    ];
  }

  private mergePreamble(old: Item, fresh: Item): void {
    const { file, block, reindent, isExact } = this.parts;
    if (old.isInline || fresh.isInline) return;
    const preambleOf = (
      lines: readonly BlockLine[],
      { comments, decorators, body, lines: { from } }: Item,
    ): Preamble => ({
      comments: lines.slice(comments.from, comments.to),
      decorators: decorators.map((range, index) => lines.slice(range.from, decorators[index + 1]?.from ?? from)),
      indentation: indentOf(lines[from] ?? { text: "" }),
      parameters: wordsOf(
        textsOf(lines.slice(from, body?.from ?? from))
          .join(" ")
          .replace(/^[^(]*/, ""),
      ),
    });
    const lines = mergePreambles(
      preambleOf(file.lines, old),
      preambleOf(block.lines, fresh),
      reindent,
      isExact && old.kind === "function",
    );
    const from = file.startOf(old.comments.from);
    const to = file.startOf(old.lines.from);
    const text = lines.map((line) => `${line}\n`).join("");
    if (text !== file.text.slice(from, to)) this.plan.splices.push({ from, to, text });
  }

  private withExport(text: string, old: Item): string {
    const exported = /^export (?:default )?/.exec(this.parts.file.text.slice(old.from, old.to))?.[0] ?? "";
    return text.startsWith("export ") ? text : exported + text;
  }

  private moved(lines: readonly Line[], old: Item, fresh: Item): string[] {
    const { file, block, reindent } = this.parts;
    return reindent(lines, indentOf(block.source.line(fresh.lines.from)), indentOf(file.line(old.lines.from)));
  }

  private oldLines({ lines }: Item): Line[] {
    return this.parts.file.slice(lines);
  }

  private freshLines({ lines }: Item): BlockLine[] {
    return this.parts.block.lines.slice(lines.from, lines.to);
  }
}

/** A shorter list, or one with nothing in common, may be only the elements to add. */
function keepsElements(old: readonly string[], fresh: readonly string[] = []): boolean {
  const kept = old.filter((element) => fresh.includes(element)).length;
  return kept === old.length || (fresh.length === old.length && kept >= old.length / 2);
}
