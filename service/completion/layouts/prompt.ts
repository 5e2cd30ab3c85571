import type { Token } from "../../engine/engine";
import type { Excerpt } from "../excerpt";
import type { Tokenizer } from "../tokenizer";
import type { Vocabulary } from "../vocabulary";

export interface Prompt {
  tokens: Token[];
  /** The unfinished word, taken off the prompt. Output must begin with its bytes. */
  word: Token[];
  /** Ascending positions, short of the end, where the next prompt is likely to part from this one. */
  landmarks: number[];
}

/** Builds one document's prompts. It may remember its last, to keep the next alike. */
export interface PromptLayout {
  build(excerpt: Excerpt): Promise<Prompt>;
}

export interface WindowSize {
  prefixTokens: number;
  suffixTokens: number;
}

export interface FileName {
  repository: string;
  path: string;
}

export interface LayoutOptions {
  tokenizer: Tokenizer;
  size: WindowSize;
  name: FileName;
}

export interface InfillMarkers {
  prefix: Token;
  suffix: Token;
  middle: Token;
}

const FULL_WINDOW: WindowSize = { prefixTokens: 768, suffixTokens: 254 };
const FULL_WINDOW_CONTEXT_TOKENS = 2048;

export function windowFor(contextTokens: number): WindowSize {
  const scale = Math.min(1, contextTokens / FULL_WINDOW_CONTEXT_TOKENS);
  return {
    prefixTokens: Math.floor(FULL_WINDOW.prefixTokens * scale),
    suffixTokens: Math.floor(FULL_WINDOW.suffixTokens * scale),
  };
}

export function infillMarkersOf({ roles: { prefix, suffix, middle } }: Vocabulary): InfillMarkers | undefined {
  return prefix === undefined || suffix === undefined || middle === undefined ? undefined : { prefix, suffix, middle };
}

export function startOfText({ roles }: Vocabulary): Token[] {
  return roles.start === undefined ? [] : [roles.start];
}

/** Names the repository and the file, as far as the model has markers for them. */
export async function repositoryHeader(tokenizer: Tokenizer, name: FileName): Promise<Token[]> {
  const { repository, file } = tokenizer.vocabulary.roles;
  return [
    ...(repository === undefined ? [] : [repository, ...(await tokenizer.encode(`${name.repository}\n`))]),
    ...(file === undefined ? [] : [file, ...(await tokenizer.encode(`${name.path}\n`))]),
  ];
}
