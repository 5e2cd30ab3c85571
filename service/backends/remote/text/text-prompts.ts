import type { Token } from "../../../engine/engine";
import type { Tokenizer } from "../../../engine/tokenizer";
import { textOf } from "../../../engine/vocabulary";
import type { Chunk } from "../dialects/dialect";
import { type MarkerBreaks, withoutBreaks } from "../marker-breaks";
import { END_NAMES, FILE_NAME, INFILL_NAMES, REPOSITORY_NAMES, ZETA_NAMES } from "../marker-names";
import { EstimatedVocabulary, estimatingTokenizer } from "./estimates";

/** If a vocabulary has this token, it joins words to the punctuation before them. */
const JOINED_WORD = "(self";

/** How a model takes its prompts. */
export interface PromptStyle {
  markers: readonly string[];
  joinsPunctuation: boolean;
  /** The server gets the text on each side of the cursor, and writes the markers itself. */
  usesSuffixField: boolean;
}

export const CHAT_STYLE: PromptStyle = { markers: [], joinsPunctuation: false, usesSuffixField: false };

export interface TextPrompt {
  prompt: string;
  suffix?: string;
}

export interface Abilities {
  /** Whether the model reads each of these as one token. Absent if the server takes no raw prompt. */
  areTokens?: (texts: readonly string[]) => Promise<boolean>;
  takesSuffix: () => Promise<boolean>;
}

/** Undefined if the server has no way to continue a text. */
export async function findStyle({ areTokens, takesSuffix }: Abilities): Promise<PromptStyle | undefined> {
  const firstOf = async (choices: readonly (readonly string[])[]): Promise<readonly string[]> => {
    for (const names of choices) if (await areTokens?.(names)) return names;
    return [];
  };
  const joinsPunctuation = (await areTokens?.([JOINED_WORD])) ?? false;
  const infill = await firstOf(INFILL_NAMES);
  const repository = infill.length > 0 ? await firstOf(REPOSITORY_NAMES.map((name) => [name])) : [];
  const markers = [...infill, ...repository, ...(await firstOf([[FILE_NAME]])), ...(await firstOf([ZETA_NAMES]))];
  if (markers.length === 0 && (await takesSuffix()))
    return { markers: INFILL_NAMES[0], joinsPunctuation, usesSuffixField: true };
  return areTokens && { markers, joinsPunctuation, usesSuffixField: false };
}

/** Turns the tokens that a layout has put together into text for the server. */
export class TextPrompts {
  readonly tokenizer: Tokenizer;

  /** `endings` are markers that end the output if the model writes them. */
  constructor(
    private readonly style: PromptStyle,
    private readonly breaks: MarkerBreaks,
    endings: readonly string[] = END_NAMES,
  ) {
    const vocabulary = new EstimatedVocabulary(style.markers, [...new Set([...style.markers, ...endings])]);
    this.tokenizer = estimatingTokenizer(vocabulary, style.joinsPunctuation);
  }

  /** Streams what `ask` gets for the text of these tokens. */
  async *stream(tokens: readonly Token[], ask: (text: TextPrompt) => AsyncIterable<Chunk>): AsyncGenerator<Chunk> {
    const given = this.style.usesSuffixField ? this.aroundCursor(tokens) : this.runsOf(tokens);
    const whole = given.map(({ text }) => text).join("");
    const withBreaks = await this.breaks.forPartsOf(whole);
    const sent = given.map(({ text, isMarker }) => (isMarker ? text : withBreaks(text)));
    const hasBreaks = sent.join("") !== whole;
    // Given an empty prompt Ollama only loads the model, and given an empty suffix it applies the chat template.
    const text = this.style.usesSuffixField
      ? { prompt: sent[0] || "\n", suffix: sent[1] || "\n" }
      : { prompt: sent.join("") };
    for await (const chunk of ask(text)) yield hasBreaks ? { ...chunk, text: withoutBreaks(chunk.text) } : chunk;
  }

  /** The text before the cursor, which a layout may have put on both sides of the suffix, and the text after it. */
  private aroundCursor(tokens: readonly Token[]): Run[] {
    const { vocabulary } = this.tokenizer;
    const [before, after]: [Token[], Token[]] = [[], []];
    let side = before;
    for (const token of tokens) {
      if (vocabulary.isMarker(token)) side = token === vocabulary.roles.suffix ? after : before;
      else side.push(token);
    }
    return [before, after].map((each) => ({ text: textOf(vocabulary.spell(each)), isMarker: false }));
  }

  private runsOf(tokens: readonly Token[]): Run[] {
    const { vocabulary } = this.tokenizer;
    const runs: Run[] = [];
    for (const token of tokens) {
      const isMarker = vocabulary.isMarker(token);
      const last = runs.at(-1);
      if (last?.isMarker === isMarker) last.text += vocabulary.piece(token);
      else runs.push({ text: vocabulary.piece(token), isMarker });
    }
    return runs.map(({ text: bytes, isMarker }) => ({ text: textOf(bytes), isMarker }));
  }
}

interface Run {
  text: string;
  isMarker: boolean;
}
