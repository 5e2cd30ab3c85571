import { splitOffWord } from "../../syntax/words";
import { type Excerpt, linesOf } from "../excerpt";
import {
  type InfillMarkers,
  type LayoutOptions,
  NO_SNIPPETS,
  oncePerSnippets,
  openingOf,
  type Prompt,
  type PromptLayout,
  type SnippetsOf,
  startOfText,
} from "./prompt";

const LINES_ABOVE = 256;
const LINES_BELOW = 64;
/** llama-server names every repository and file so. */
const PLACEHOLDER_NAME = { repository: "myproject", path: "filename" };

/**
 * PRE prefix typed SUF suffix MID, token for token as llama-server's /infill has it: the reference for quality.
 * It is never shortened. Every key changes it before the suffix, so the full prompt could never take over.
 */
export class ClassicLayout implements PromptLayout {
  private readonly openingFor = oncePerSnippets(async (snippets) => {
    const { header, quotedFiles } = await openingOf({ ...this.options, name: PLACEHOLDER_NAME, snippets });
    return [...header, ...startOfText(this.options.tokenizer.vocabulary), this.markers.prefix, ...quotedFiles];
  });

  constructor(
    private readonly options: LayoutOptions,
    private readonly markers: InfillMarkers,
  ) {}

  async build(excerpt: Excerpt, snippetsOf: SnippetsOf = () => NO_SNIPPETS): Promise<Prompt> {
    const { tokenizer, size } = this.options;
    const snippets = snippetsOf(undefined);
    const opening = await this.openingFor(snippets);
    const [prefix, typed, suffix] = await Promise.all([
      tokenizer.encode(linesOf(excerpt, excerpt.line - LINES_ABOVE)),
      tokenizer.encode(excerpt.before),
      tokenizer.encode(excerpt.after + firstLines(excerpt.below, 1 + LINES_BELOW)),
    ]);
    const { kept, word } = await splitOffWord(excerpt.before, typed, tokenizer);
    const above = [...opening, ...prefix.slice(-size.prefixTokens)];
    const tokens = [
      ...above,
      ...kept,
      this.markers.suffix,
      ...suffix.slice(0, Math.max(0, size.suffixTokens - kept.length)),
      this.markers.middle,
    ];
    return { tokens, word, branchPoints: snippets.length > 0 ? [opening.length, above.length] : [above.length] };
  }
}

function firstLines(text: string, count: number): string {
  return text.split(/(?<=\n)/, count).join("");
}
