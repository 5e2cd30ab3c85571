import { splitOffWord } from "../../syntax/words";
import { type Excerpt, linesOf } from "../excerpt";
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

const LINES_ABOVE = 256;
const LINES_BELOW = 64;
/** llama-server names every repository and file so. */
const PLACEHOLDER_NAME = { repository: "myproject", path: "filename" };

/** PRE prefix typed SUF suffix MID, token for token as llama-server's /infill has it: the reference for quality. */
export class ClassicLayout implements PromptLayout {
  private opening?: Opening;

  constructor(
    private readonly options: LayoutOptions,
    private readonly markers: InfillMarkers,
  ) {}

  async build(excerpt: Excerpt): Promise<Prompt> {
    const { tokenizer, size } = this.options;
    const { header, quotedFiles } = (this.opening ??= await openingOf({ ...this.options, name: PLACEHOLDER_NAME }));
    const [prefix, typed, suffix] = await Promise.all([
      tokenizer.encode(linesOf(excerpt, excerpt.line - LINES_ABOVE)),
      tokenizer.encode(excerpt.before),
      tokenizer.encode(excerpt.after + firstLines(excerpt.below, 1 + LINES_BELOW)),
    ]);
    const { kept, word } = await splitOffWord(excerpt.before, typed, tokenizer);
    const opening = [...header, ...startOfText(tokenizer.vocabulary), this.markers.prefix, ...quotedFiles];
    const above = [...opening, ...prefix.slice(-size.prefixTokens)];
    const tokens = [
      ...above,
      ...kept,
      this.markers.suffix,
      ...suffix.slice(0, Math.max(0, size.suffixTokens - kept.length)),
      this.markers.middle,
    ];
    return { tokens, word, branchPoints: [...afterSnippets(this.options, opening), above.length] };
  }
}

function firstLines(text: string, count: number): string {
  return text.split(/(?<=\n)/, count).join("");
}
