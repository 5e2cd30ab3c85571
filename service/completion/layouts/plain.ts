import type { Token } from "../../engine/engine";
import { splitOffWord } from "../../syntax/words";
import type { Excerpt } from "../excerpt";
import {
  type LayoutOptions,
  NO_SNIPPETS,
  oncePerSnippets,
  quotedFilesOf,
  type Prompt,
  promptFrom,
  type PromptLayout,
  type PromptParts,
  type SnippetsOf,
  startOfText,
} from "./prompt";
import { StickyWindow, type Window } from "./sticky-window";

/** Only the text before the cursor, for a model with no infill markers. */
export class PlainLayout implements PromptLayout {
  private readonly window: StickyWindow;
  private readonly quotedFilesFor = oncePerSnippets((snippets) => quotedFilesOf({ ...this.options, snippets }));

  constructor(private readonly options: LayoutOptions) {
    this.window = new StickyWindow(options.tokenizer, options.size.prefixTokens);
  }

  async build(excerpt: Excerpt, snippetsOf: SnippetsOf = () => NO_SNIPPETS): Promise<Prompt> {
    // In one piece: many tokenizers join a line feed to the indentation after it.
    const window = await this.window.read(excerpt, excerpt.before);
    const { parts, word } = await this.partsOf(window, snippetsOf);
    const partsFromOtherStarts = async (): Promise<PromptParts[]> => {
      const others = await this.window.readFromOtherStarts(excerpt, excerpt.before);
      return Promise.all(others.map(async (other) => (await this.partsOf(other, snippetsOf)).parts));
    };
    return { ...promptFrom(parts, word), window: window.windowId, partsFromOtherStarts };
  }

  private async partsOf(
    { text, tokens, windowId }: Window,
    snippetsOf: SnippetsOf,
  ): Promise<{ parts: PromptParts; word: Token[] }> {
    const { tokenizer, name } = this.options;
    const { kept, word } = await splitOffWord(text, tokens, tokenizer);
    const quotedFiles = await this.quotedFilesFor(snippetsOf(windowId));
    const bareOpening = startOfText(tokenizer.vocabulary);
    // A model needs at least one token to go on from.
    const prefix = quotedFiles.length + kept.length > 0 ? kept : await tokenizer.encode(`${name.path}\n`);
    return { parts: { opening: [...bareOpening, ...quotedFiles], bareOpening, prefix }, word };
  }
}
