import type { Token } from "../../engine/engine";
import { splitOffWord } from "../../syntax/words";
import { type Excerpt, firstLineOf, linesOf, onlyClosers } from "../excerpt";
import {
  type InfillMarkers,
  type LayoutOptions,
  NO_SNIPPETS,
  oncePerSnippets,
  openingOf,
  type Prompt,
  type PromptLayout,
  type PromptParts,
  promptFrom,
  type SnippetsOf,
  startOfText,
  type WindowId,
} from "./prompt";
import { StickyWindow } from "./sticky-window";

/** A 1,000-character middle is already long beside those that models are trained on. */
const TYPED_CHARACTERS_MAX = 1000;

/** The frozen part of a prompt, and the text that it was made from. */
interface Anchor {
  /** What is typed from the start of this line on goes after MID. */
  line: number;
  startLine: number;
  window: WindowId;
  prefix: string;
  suffix: string;
  prefixTokens: Token[];
  suffixTokens: Token[];
}

/**
 * `PRE prefix SUF suffix MID typed`, where the capitals are the model's fill-in-the-middle markers.
 * The prompt is frozen at the start of a line, and what was typed since follows MID as if the model had written it,
 * so a key changes only the prompt's end.
 */
export class AnchoredLayout implements PromptLayout {
  private readonly window: StickyWindow;
  private readonly openingFor = oncePerSnippets(async (snippets) => {
    const { header, quotedFiles } = await openingOf({ ...this.options, snippets });
    return [...startOfText(this.options.tokenizer.vocabulary), ...header, this.markers.prefix, ...quotedFiles];
  });
  private anchor?: Anchor;
  /** An anchor further up, which takes over if Backspace passes the present one. */
  private raised?: Anchor;

  constructor(
    private readonly options: LayoutOptions,
    private readonly markers: InfillMarkers,
  ) {
    this.window = new StickyWindow(options.tokenizer, options.size.prefixTokens);
  }

  async build(excerpt: Excerpt, snippetsOf: SnippetsOf = () => NO_SNIPPETS): Promise<Prompt> {
    const known = [this.anchor, this.raised].find((anchor) => anchor && isStillValid(anchor, excerpt));
    const anchor = known ?? (await this.anchorAt(excerpt));
    if (anchor !== this.anchor) this.raised = undefined;
    this.anchor = anchor;
    const prompt = await this.promptOf(anchor, typedSince(anchor, excerpt), snippetsOf);
    const partsFromOtherStarts = async (): Promise<PromptParts[]> => {
      const linesAbove = excerpt.linesAbove.slice(0, anchor.line - firstLineOf(excerpt));
      const others = await this.window.readFromOtherStarts({ ...excerpt, line: anchor.line, linesAbove }, "");
      return Promise.all(
        others.map(async ({ tokens, windowId }) => ({
          ...prompt.parts,
          opening: await this.openingFor(snippetsOf(windowId)),
          prefix: tokens,
        })),
      );
    };
    return { ...prompt, partsFromOtherStarts };
  }

  /** Where only white space follows the anchor: the prompt at the end of the last line with text above it. */
  async buildForBackspace(excerpt: Excerpt, snippetsOf: SnippetsOf): Promise<Prompt | undefined> {
    const { anchor } = this;
    if (!anchor || !isStillValid(anchor, excerpt) || typedSince(anchor, excerpt).trim() !== "") return undefined;
    const lines = anchor.prefix.split("\n");
    const index = lines.findLastIndex((line) => line.trim() !== "");
    const typed = lines[index];
    if (typed === undefined) return undefined;
    const line = anchor.startLine + index;
    const prefix = linesOf(excerpt, anchor.startLine, line);
    this.raised ??= { ...anchor, line, prefix, prefixTokens: await this.options.tokenizer.encode(prefix) };
    return this.promptOf(this.raised, typed, snippetsOf);
  }

  private async promptOf(
    anchor: Anchor,
    typed: string,
    snippetsOf: SnippetsOf,
  ): Promise<Prompt & { parts: PromptParts }> {
    const { tokenizer } = this.options;
    const { window, prefixTokens: prefix, suffixTokens: suffix } = anchor;
    const { kept, word } = await splitOffWord(typed, await tokenizer.encode(typed), tokenizer);
    const [opening, bareOpening] = [await this.openingFor(snippetsOf(window)), await this.openingFor(NO_SNIPPETS)];
    const infill = { markers: this.markers, suffix, typed: kept };
    return { ...promptFrom({ opening, bareOpening, prefix, infill }, word), window };
  }

  private async anchorAt(excerpt: Excerpt): Promise<Anchor> {
    const { tokenizer, size } = this.options;
    const suffix = suffixOf(excerpt);
    const [window, suffixTokens] = await Promise.all([this.window.read(excerpt, ""), tokenizer.encode(suffix)]);
    return {
      line: excerpt.line,
      startLine: window.startLine,
      window: window.windowId,
      prefix: window.text,
      suffix,
      prefixTokens: window.tokens,
      suffixTokens: suffixTokens.slice(0, size.suffixTokens),
    };
  }
}

function isStillValid(anchor: Anchor, excerpt: Excerpt): boolean {
  const { line } = excerpt;
  return (
    anchor.line <= line &&
    anchor.startLine >= firstLineOf(excerpt) &&
    (anchor.line === line || typedSince(anchor, excerpt).length <= TYPED_CHARACTERS_MAX) &&
    anchor.suffix === suffixOf(excerpt) &&
    anchor.prefix === linesOf(excerpt, anchor.startLine, anchor.line)
  );
}

function typedSince(anchor: Anchor, excerpt: Excerpt): string {
  return linesOf(excerpt, anchor.line) + excerpt.before;
}

/** Closing brackets and quotes are left out, so that the editor's auto-closing does not change the frozen suffix. */
function suffixOf({ after, below }: Excerpt): string {
  return onlyClosers(after) ? below : after + below;
}
