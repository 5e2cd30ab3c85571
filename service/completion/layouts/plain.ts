import type { Token } from "../../engine/engine";
import { splitOffWord } from "../../syntax/words";
import type { Excerpt } from "../excerpt";
import {
  afterSnippets,
  type LayoutOptions,
  quotedFilesOf,
  type Prompt,
  type PromptLayout,
  startOfText,
} from "./prompt";
import { StickyWindow } from "./sticky-window";

/** Only the text before the cursor, for a model with no infill markers. */
export class PlainLayout implements PromptLayout {
  private readonly window: StickyWindow;
  private quotedFiles?: Token[];

  constructor(private readonly options: LayoutOptions) {
    this.window = new StickyWindow(options.tokenizer, options.size.prefixTokens);
  }

  async build(excerpt: Excerpt): Promise<Prompt> {
    const { tokenizer, name } = this.options;
    // In one piece: many tokenizers join a line feed to the indentation after it.
    const { text, tokens, windowId } = await this.window.read(excerpt, excerpt.before);
    const { kept, word } = await splitOffWord(text, tokens, tokenizer);
    this.quotedFiles ??= await quotedFilesOf(this.options);
    const opening = [...startOfText(tokenizer.vocabulary), ...this.quotedFiles];
    // A model needs at least one token to go on from.
    const context = this.quotedFiles.length + kept.length > 0 ? kept : await tokenizer.encode(`${name.path}\n`);
    const branchPoints = context.length > 1 ? afterSnippets(this.options, opening) : [];
    return { tokens: [...opening, ...context], word, branchPoints, windowId };
  }
}
