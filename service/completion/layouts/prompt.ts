import type { Prompt as TokenPrompt } from "../../backends/backend";
import type { FileName } from "../../workspace/workspace-folders";
import type { Token } from "../../engine/engine";
import type { Snippet } from "../context/snippets";
import type { Excerpt } from "../excerpt";
import type { Tokenizer } from "../../engine/tokenizer";
import type { Vocabulary } from "../../engine/vocabulary";

export interface Prompt extends TokenPrompt {
  /** Prompts at different sites of a document share little, so each site keeps its state in a sequence of its own. */
  windowId?: number;
}

/** Builds one document's prompts. It may remember its last, to keep the next alike. */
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
/** A window at its most stretched, with a line typed and a suggestion. */
const LONGEST_WINDOW_TOKENS = 1400;
const FULL_WINDOW_CONTEXT_TOKENS = 2048;

export function windowFor(contextTokens: number): WindowSize {
  const scale = Math.min(1, contextTokens / FULL_WINDOW_CONTEXT_TOKENS);
  return {
    prefixTokens: Math.floor(FULL_WINDOW.prefixTokens * scale),
    suffixTokens: Math.floor(FULL_WINDOW.suffixTokens * scale),
  };
}

/** What other files may take, so that a sequence and the one that will replace it both fit the device. */
export function snippetTokensFor(contextTokens: number): number {
  return Math.max(0, Math.floor(contextTokens / 2) - LONGEST_WINDOW_TOKENS);
}

export function infillMarkersOf({ roles: { prefix, suffix, middle } }: Vocabulary): InfillMarkers | undefined {
  return prefix === undefined || suffix === undefined || middle === undefined ? undefined : { prefix, suffix, middle };
}

export function startOfText({ roles }: Vocabulary): Token[] {
  return roles.start === undefined ? [] : [roles.start];
}

/**
 * What comes before the file's own text: `header` in the model's repository format, as far as it has markers for one,
 * and otherwise `lead`, which quotes other files under comments as if they were part of this one.
 */
export interface Opening {
  header: Token[];
  lead: Token[];
}

export async function openingOf(options: LayoutOptions): Promise<Opening> {
  const { tokenizer, name, snippets } = options;
  const { repository, file } = tokenizer.vocabulary.roles;
  const header = repository === undefined ? [] : [repository, ...(await tokenizer.encode(`${name.repository}\n`))];
  if (file === undefined) return { header, lead: await leadOf(options) };
  const files = [...snippets, { path: name.path, text: "" }].map(({ path, text }) =>
    tokenizer.encode(`${path}\n${text}`),
  );
  return { header: [...header, ...(await Promise.all(files)).flatMap((tokens) => [file, ...tokens])], lead: [] };
}

export function leadOf({ tokenizer, name, snippets, lineComment = "//" }: LayoutOptions): Promise<Token[]> {
  const quoted = snippets.map(({ path, text }) => `${lineComment} ${path}\n${text}\n`).join("");
  return tokenizer.encode(quoted && `${quoted}${lineComment} ${name.path}\n`);
}

/** The landmark where a prompt parts from the next when the window moves. Without snippets it would save nothing. */
export function afterSnippets({ snippets }: LayoutOptions, opening: readonly Token[]): number[] {
  return snippets.length > 0 ? [opening.length] : [];
}
