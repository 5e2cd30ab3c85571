import type { Token } from "../../engine/engine";
import { splitOffWord } from "../../syntax/words";
import { type Excerpt, firstLineOf, linesOf, onlyClosers } from "../excerpt";
import {
  afterSnippets,
  type InfillMarkers,
  type LayoutOptions,
  type Opening,
  openingOf,
  type Prompt,
  type PromptLayout,
  startOfText,
} from "./prompt";
import { StickyWindow } from "./sticky-window";

/** A 1,000-character middle is already long beside those that models are trained on. */
const TYPED_CHARACTERS_MAX = 1000;

/** The frozen part of a prompt, and the text that it was made from. */
interface Anchor {
  /** What is typed from the start of this line on goes after MID. */
  line: number;
  startLine: number;
  windowId: number;
  prefix: string;
  suffix: string;
  /** Everything up to and including MID. */
  tokens: Token[];
  /** Three places: after the other files; at the end of the prefix, which an anchor further down shares; before MID. */
  branchPoints: number[];
}

/**
 * `PRE prefix SUF suffix MID typed`, where the capitals are the model's fill-in-the-middle markers.
 * The prompt is frozen at the start of a line, and what was typed since follows MID as if the model had written it,
 * so a key changes only the prompt's end.
 */
export class AnchoredLayout implements PromptLayout {
  private readonly window: StickyWindow;
  private opening?: Opening;
  private anchor?: Anchor;

  constructor(
    private readonly options: LayoutOptions,
    private readonly markers: InfillMarkers,
  ) {
    this.window = new StickyWindow(options.tokenizer, options.size.prefixTokens);
  }

  async build(excerpt: Excerpt): Promise<Prompt> {
    const { tokenizer } = this.options;
    const anchor = this.anchor && isStillValid(this.anchor, excerpt) ? this.anchor : await this.anchorAt(excerpt);
    this.anchor = anchor;
    const typed = typedSince(anchor, excerpt);
    const { kept, word } = await splitOffWord(typed, await tokenizer.encode(typed), tokenizer);
    return { tokens: anchor.tokens.concat(kept), word, branchPoints: anchor.branchPoints, windowId: anchor.windowId };
  }

  private async anchorAt(excerpt: Excerpt): Promise<Anchor> {
    const { tokenizer, size } = this.options;
    const suffix = suffixOf(excerpt);
    const { header, quotedFiles } = (this.opening ??= await openingOf(this.options));
    const [prefix, suffixTokens] = await Promise.all([this.window.read(excerpt, ""), tokenizer.encode(suffix)]);
    const opening = [...startOfText(tokenizer.vocabulary), ...header, this.markers.prefix, ...quotedFiles];
    const above = [...opening, ...prefix.tokens];
    const tokens = [...above, this.markers.suffix, ...suffixTokens.slice(0, size.suffixTokens), this.markers.middle];
    // In a longer prefix, the last line feed is often one token with the white space after it.
    const branchPoints = [...afterSnippets(this.options, opening), above.length - 1, tokens.length - 1];
    const { startLine, windowId } = prefix;
    return { line: excerpt.line, startLine, windowId, prefix: prefix.text, suffix, tokens, branchPoints };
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
