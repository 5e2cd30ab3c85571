// Applies a code block from a chat answer to a file. In this folder "the block" is that code, `old` is what the file
// has, and `fresh` is what the block has. `was` and `now` are the same thing before and after the edit.
import type { ApplyParams, ApplyResult } from "../protocol/apply";
import type { Syntax } from "../syntax/parsers";
import { addBetweenNeighbours, holdsWholeFile } from "./additions";
import { type BlockOutline, outlineOfBlock } from "./block-outline";
import { placeBetweenContext } from "./context-lines";
import { DefinitionMerge, type Plan, type Rewrite } from "./definitions";
import { splitOffImports, withoutExample } from "./extras";
import { baseOf, indentOf, type Reindent, reindentFor } from "./indentation";
import { withLineEndingsOf } from "./line-endings";
import { outlineOf, overlaps } from "./outline";
import { type BlockLine, hasPlaceholder, segmentsOf, withPlaceholders, withUnknownPlaceholders } from "./placeholders";
import { type PlacedItem, placeBlock } from "./placement";
import { Refusal } from "./refusal";
import { replaceExactly, replacementsIn } from "./replacements";
import { checkedRewrite, REGION_LINES_MAX, regionFor } from "./rewriting";
import { findSelection, isPartOf, replaceSelection } from "./selection";
import {
  abbreviationBetween,
  damageBetween,
  definitionDoubledBetween,
  definitionLostBetween,
  definitionsIn,
  overloadedBetween,
  type FileVersion,
} from "./soundness";
import { isNonBlank, type LineRange, SourceText, type Splice, textsOf } from "./source-text";
import { withSecretsBack } from "./unmask";

/** Asks a model for `region` with `change` merged in. */
export type Rewriter = (region: string, change: string) => Promise<string>;

type ApplyRequest = Omit<ApplyParams, "uri" | "language">;

export async function applyCode(request: ApplyRequest, syntax: Syntax, rewriter: Rewriter): Promise<ApplyResult> {
  const start = /^\uFEFF/.exec(request.text)?.[0] ?? "";
  const plain = (text: string): string => text.replace(/^\uFEFF/, "").replaceAll("\r\n", "\n");
  const selection = request.selection && { ...request.selection, text: plain(request.selection.text) };
  try {
    const application = new BlockApplier(
      { ...request, selection, text: plain(request.text), code: plain(request.code) },
      syntax,
      rewriter,
    );
    const text = await application.result();
    return {
      text: start + withLineEndingsOf(request.text.slice(start.length), text),
      usedModel: application.usedModel,
    };
  } catch (error) {
    if (error instanceof Refusal) return { refusal: error.message };
    throw error;
  }
}

/** Tries the ways to apply one block, the most certain first. It throws a `Refusal` if none gives a sound file. */
class BlockApplier {
  usedModel = false;

  private readonly was: FileVersion;
  private readonly file: SourceText;
  /** A plan is tried and then checked, and its text is parsed only once for both. */
  private lastVersion?: FileVersion;

  constructor(
    private readonly request: ApplyRequest,
    private readonly syntax: Syntax,
    private readonly rewriter: Rewriter,
  ) {
    this.was = this.versionOf(request.text);
    this.file = this.was.source;
  }

  async result(): Promise<string> {
    const { file, request } = this;
    const { mode, cursor } = request;
    // At the cursor or in an empty file nothing is overwritten, so a masked secret may stay masked.
    const code = mode === "insert" || file.text.trim() === "" ? request.code : withSecretsBack(request.code, file.text);
    const replacements =
      mode === "replace" && file.language.isProse ? undefined : replacementsIn(code, file, request.isDiff === true);
    const bare = (replacements?.map(({ fresh }) => fresh).join("") ?? code).replace(/^(?:[ \t]*\n)+/, "").trimEnd();
    if (mode === "insert") return this.inserted(bare, cursor ?? { line: 0, character: 0 });
    if (file.text.trim() === "") return `${bare}\n`;

    const selection = this.selection();
    if (replacements) return this.checked(replaceExactly(file, replacements, selection));
    const block = withPlaceholders(mode === "replace" ? bare : withoutExample(bare, file), file);
    if (mode === "replace" && !selection) throw new Refusal("the selection has changed");
    if (mode !== "replace" && segmentsOf(block).length === 0) throw new Refusal("it has no code");
    const reindent = reindentFor(block, file);
    const outline = this.syntax.parser && outlineOfBlock(block, file, this.syntax.parser);
    const importsApart = await this.withImportsApart(block, outline, selection);
    if (importsApart !== undefined) return importsApart;
    const replaced =
      mode !== "merge" && selection ? this.withSelectionReplaced(block, outline, selection, reindent) : undefined;
    if (replaced !== undefined) return replaced;
    if (holdsWholeFile(block, file)) {
      return this.checked(textsOf(block).join("\n") + (/\n*$/.exec(file.text)?.[0] ?? ""));
    }

    const { splices, rewrites } = this.plan(block, outline, selection, reindent);
    for (const rewrite of rewrites) splices.push(await this.rewritten(rewrite));
    const merged = this.checked(file.with(splices), { keepsDefinitions: true });
    // An overload would leave the faulty version in place, and the fix would only seem to be applied.
    const name = mode === "fix" ? overloadedBetween(this.was, this.versionOf(merged), selection) : undefined;
    if (name !== undefined) {
      throw new Refusal(`it may be a second ${name} or a new version of the first; select all of it and ask again`);
    }
    return merged;
  }

  /** Applies the block's imports separately, so that they join the file's own. Undefined if that is not needed. */
  private async withImportsApart(
    block: BlockLine[],
    outline: BlockOutline | undefined,
    selection: LineRange | undefined,
  ): Promise<string | undefined> {
    const { file, request, syntax, was } = this;
    const takesSelection = request.mode !== "merge" && selection !== undefined;
    const hasOwnImports = was.outline?.members.some(
      ({ kind, lines }) => kind === "import" && overlaps(lines, selection),
    );
    const parts =
      (takesSelection ? !hasOwnImports : !outline) && syntax.parser && splitOffImports(block, file, syntax.parser);
    if (!parts || (!takesSelection && parts.rest === "")) return undefined;
    const text = parts.rest === "" ? file.text : await this.alsoApply({ ...request, code: parts.rest });
    return this.alsoApply({ text, code: parts.imports, mode: "merge" });
  }

  private async alsoApply(request: ApplyRequest): Promise<string> {
    const next = new BlockApplier(request, this.syntax, this.rewriter);
    const text = await next.result();
    this.usedModel ||= next.usedModel;
    return text;
  }

  /** Undefined if the answer is not after all a new version of the selection, and must be merged. */
  private withSelectionReplaced(
    block: BlockLine[],
    outline: BlockOutline | undefined,
    selection: LineRange,
    reindent: Reindent,
  ): string | undefined {
    const { file, was } = this;
    const selected = file.slice(selection);
    const isFix = this.request.mode === "fix";
    // Where the user has asked for an edit, a comment may well be all that is to be left of some code.
    if (
      hasPlaceholder(isFix ? withUnknownPlaceholders(block, selected) : block) ||
      (isFix && isPartOf(block, selected))
    ) {
      return undefined;
    }
    const filled = {
      from: selection.from + selected.findIndex(isNonBlank),
      to: selection.from + selected.findLastIndex(isNonBlank) + 1,
    };
    const reachesBeyond = outline?.items.some(
      ({ key, kind }) =>
        (kind === "function" || kind === "type") &&
        was.outline?.all.some(
          ({ lines, ...old }) => old.key === key && overlaps(lines, filled) && lines.from < filled.from,
        ),
    );
    if (reachesBeyond) return undefined;
    const text = file.with([replaceSelection(block, file, selection, reindent)]);
    if (!isFix) return this.checked(text);
    const now = this.versionOf(text ?? "");
    const lost = definitionLostBetween(was, now);
    // A fix may rename a definition. One that only defines something new is an addition.
    const gained = definitionsIn(now) - definitionsIn(was);
    const isAddition =
      gained > 0 && outline?.items.length === gained && !outline.items.some(({ kind }) => kind === "value");
    const losesDefinition = lost !== undefined && gained < 0;
    if (damageBetween(was, now) !== undefined || losesDefinition || isAddition) return undefined;
    return abbreviationBetween(was, now) ? undefined : text;
  }

  private plan(
    block: BlockLine[],
    blockOutline: BlockOutline | undefined,
    selection: LineRange | undefined,
    reindent: Reindent,
  ): Plan {
    const { file } = this;
    const { outline } = this.was;
    const { parser } = this.syntax;
    const byDefinitions = (found?: { outline?: BlockOutline; placed?: PlacedItem[] }): Plan | undefined => {
      if (!found?.outline || !found.placed) return undefined;
      const merge = new DefinitionMerge({ file, block: found.outline, reindent, isExact: this.request.mode === "fix" });
      return merge.add(found.placed) ? merge.plan : undefined;
    };
    const byAdding = (): Plan | undefined => {
      const splices = addBetweenNeighbours(block, file, { from: 0, to: file.lines.length }, reindent);
      const text = splices && file.with(splices);
      if (!splices || text === undefined) return undefined;
      const now = this.versionOf(text);
      if (damageBetween(this.was, now) || definitionDoubledBetween(this.was, now)) return undefined;
      return { splices, rewrites: [] };
    };
    const target = outline && { file, outline, selection };
    // Neighbouring lines say better than the outline does where something new goes.
    const added = byAdding();
    if (added?.splices.length) return added;
    const certain =
      byDefinitions({ outline: blockOutline, placed: target && blockOutline && placeBlock(blockOutline, target) }) ??
      byDefinitions(target && parser && placeBetweenContext(block, target, parser)) ??
      added;
    if (certain) return certain;
    return { splices: [], rewrites: [{ region: regionFor(block, file, outline, selection), block }] };
  }

  private async rewritten({ region, block }: Rewrite): Promise<Splice> {
    const { file } = this;
    if (region.to - region.from > REGION_LINES_MAX) {
      throw new Refusal(`it leaves out parts of more than ${REGION_LINES_MAX} lines`);
    }
    const old = file.slice(region);
    const text = textsOf(old).join("\n");
    this.usedModel = true;
    const answer = await this.rewriter(text, textsOf(block).join("\n"));
    return file.replacing(
      region,
      checkedRewrite(withSecretsBack(answer.replaceAll("\r\n", "\n"), text), {
        block,
        old,
        file,
        isFix: this.request.mode === "fix",
      }),
    );
  }

  private inserted(code: string, { line, character }: NonNullable<ApplyRequest["cursor"]>): string {
    const { file } = this;
    const { lines } = new SourceText(code, file.language);
    const before = file.line(line).text.slice(0, character);
    const text = reindentFor(lines, file)(lines, baseOf(lines), indentOf({ text: before })).join("\n");
    const offset = file.startOf(line) + before.length;
    return file.text.slice(0, offset) + text.slice(indentOf({ text: before }).length) + file.text.slice(offset);
  }

  private selection(): LineRange | undefined {
    const { selection } = this.request;
    try {
      return selection && findSelection(this.file, withSecretsBack(selection.text, this.file.text), selection.line);
    } catch {
      return undefined; // a masked line of it has changed
    }
  }

  /** Returns `text` if it passes the checks of soundness.ts, and otherwise refuses the edit. */
  private checked(text: string | undefined, { keepsDefinitions = false } = {}): string {
    if (text === undefined) throw new Refusal("it changes the same lines twice");
    const now = this.versionOf(text);
    const damage = damageBetween(this.was, now);
    if (damage) throw new Refusal(damage);
    const abbreviated = abbreviationBetween(this.was, now);
    if (abbreviated !== undefined) throw new Refusal(`it leaves code out of the line \`${abbreviated}\``);
    const lost = keepsDefinitions ? definitionLostBetween(this.was, now) : undefined;
    if (lost !== undefined) throw new Refusal(`it would delete ${lost}`);
    const doubled = keepsDefinitions ? definitionDoubledBetween(this.was, now) : undefined;
    if (doubled !== undefined) throw new Refusal(`it would define ${doubled} twice`);
    return text;
  }

  private versionOf(text: string): FileVersion {
    if (this.lastVersion?.source.text === text) return this.lastVersion;
    const { language, parser } = this.syntax;
    const source = new SourceText(text, language);
    return (this.lastVersion = { source, outline: parser && outlineOf(source, parser) });
  }
}
