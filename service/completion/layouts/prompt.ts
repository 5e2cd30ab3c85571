import type { Prompt as TokenPrompt } from "../../backends/backend";
import type { Token } from "../../engine/engine";
import type { Tokenizer } from "../../engine/tokenizer";
import type { Vocabulary } from "../../engine/vocabulary";
import type { FileName } from "../../workspace/workspace-folders";
import type { Snippet } from "../context/snippets";
import type { Excerpt } from "../excerpt";

export interface Prompt extends TokenPrompt {
  /**
   * Which of the document's windows it reads. Their prompts share little, so each is cached in a sequence of its own.
   */
  windowId?: number;
}

/** Builds one document's prompts. It may remember the last one, so that the next reuses as much of it as it can. */
export interface PromptLayout {
  build(excerpt: Excerpt): Promise<Prompt>;
}

export interface WindowSize {
  prefixTokens: number;
  suffixTokens: number;
}

export interface LayoutOptions {
  tokenizer: Tokenizer;
  size: WindowSize;
  name: FileName;
  /** From other files. A layout keeps the same ones all its life. */
  snippets: readonly Snippet[];
  lineComment?: string;
}

export interface InfillMarkers {
  prefix: Token;
  suffix: Token;
  middle: Token;
}

const FULL_WINDOW: WindowSize = { prefixTokens: 768, suffixTokens: 254 };
/** The longest that a prompt gets without other files: the window at its longest, a typed line and a suggestion. */
const LONGEST_WINDOW_TOKENS = 1400;
const FULL_WINDOW_CONTEXT_TOKENS = 2048;

export function windowFor(contextTokens: number): WindowSize {
  const scale = Math.min(1, contextTokens / FULL_WINDOW_CONTEXT_TOKENS);
  return {
    prefixTokens: Math.floor(FULL_WINDOW.prefixTokens * scale),
    suffixTokens: Math.floor(FULL_WINDOW.suffixTokens * scale),
  };
}

/**
 * How many tokens may come from other files, so that a sequence and the one that will replace it both fit the device.
 */
export function snippetTokensFor(contextTokens: number): number {
  return Math.max(0, Math.floor(contextTokens / 2) - LONGEST_WINDOW_TOKENS);
}

export function infillMarkersOf({ roles: { prefix, suffix, middle } }: Vocabulary): InfillMarkers | undefined {
  return prefix === undefined || suffix === undefined || middle === undefined ? undefined : { prefix, suffix, middle };
}

export function startOfText({ roles }: Vocabulary): Token[] {
  return roles.start === undefined ? [] : [roles.start];
}

/** What comes before the file's own text. */
export interface Opening {
  /** The repository's name and other files, in the model's own format, as far as it has markers for them. */
  header: Token[];
  /** For a model with no file marker: other files under comments, as if they were part of this one. */
  quotedFiles: Token[];
}

export async function openingOf(options: LayoutOptions): Promise<Opening> {
  const { tokenizer, name, snippets } = options;
  const { repository, file } = tokenizer.vocabulary.roles;
  const header = repository === undefined ? [] : [repository, ...(await tokenizer.encode(`${name.repository}\n`))];
  if (file === undefined) return { header, quotedFiles: await quotedFilesOf(options) };
  const files = [...snippets, { path: name.path, text: "" }].map(({ path, text }) =>
    tokenizer.encode(`${path}\n${text}`),
  );
  return { header: [...header, ...(await Promise.all(files)).flatMap((tokens) => [file, ...tokens])], quotedFiles: [] };
}

export function quotedFilesOf({ tokenizer, name, snippets, lineComment = "//" }: LayoutOptions): Promise<Token[]> {
  const quoted = snippets.map(({ path, text }) => `${lineComment} ${path}\n${text}\n`).join("");
  return tokenizer.encode(quoted && `${quoted}${lineComment} ${name.path}\n`);
}

/**
 * The branch point after the other files, which is all that stays when the window moves. Without any it saves nothing.
 */
export function afterSnippets({ snippets }: LayoutOptions, opening: readonly Token[]): number[] {
  return snippets.length > 0 ? [opening.length] : [];
}
