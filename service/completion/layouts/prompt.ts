import type { Prompt as TokenPrompt } from "../../backends/backend";
import type { Token } from "../../engine/engine";
import type { Tokenizer } from "../../engine/tokenizer";
import type { Vocabulary } from "../../engine/vocabulary";
import type { FileName } from "../../workspace/workspace-folders";
import type { Snippet } from "../context/snippets";
import type { Excerpt } from "../excerpt";

export interface Prompt extends TokenPrompt {
  /** Absent if the layout remembers no windows. */
  window?: WindowId;
  /** What `tokens` was put together from. Absent if the prompt must never be shortened. */
  parts?: PromptParts;
  /** The same from the starts of the document's other windows, of which more may be cached. */
  partsFromOtherStarts?: () => Promise<PromptParts[]>;
}

/** Stands for one start of the window, as long as that is remembered. A new start gets a new object. */
export interface WindowId {
  /** Windows' prompts share little, so each is cached in a sequence of its own. A forgotten one's slot is used again. */
  readonly slot: number;
}

/** `opening prefix`, and then `SUF suffix MID typed` if the model fills in the middle. */
export interface PromptParts {
  opening: readonly Token[];
  /** The opening as it would be with no other files. */
  bareOpening: readonly Token[];
  prefix: readonly Token[];
  infill?: { markers: InfillMarkers; suffix: readonly Token[]; typed: readonly Token[] };
}

/** What a prompt that reads this window quotes from other files. */
export type SnippetsOf = (window: WindowId | undefined) => readonly Snippet[];

export const NO_SNIPPETS: readonly Snippet[] = [];

/** Builds one document's prompts. It may remember the last one, so that the next reuses as much of it as it can. */
export interface PromptLayout {
  build(excerpt: Excerpt, snippetsOf?: SnippetsOf): Promise<Prompt>;
  /** The prompt that deleting back from here would soon need, if much of it differs from the last one. */
  buildForBackspace?(excerpt: Excerpt, snippetsOf: SnippetsOf): Promise<Prompt | undefined>;
}

export interface WindowSize {
  prefixTokens: number;
  suffixTokens: number;
}

export interface LayoutOptions {
  tokenizer: Tokenizer;
  size: WindowSize;
  name: FileName;
  lineComment?: string;
}

interface OpeningOptions extends LayoutOptions {
  snippets: readonly Snippet[];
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

export async function openingOf(options: OpeningOptions): Promise<Opening> {
  const { tokenizer, name, snippets } = options;
  const { repository, file } = tokenizer.vocabulary.roles;
  const header = repository === undefined ? [] : [repository, ...(await tokenizer.encode(`${name.repository}\n`))];
  if (file === undefined) return { header, quotedFiles: await quotedFilesOf(options) };
  const files = [...snippets, { path: name.path, text: "" }].map(({ path, text }) =>
    tokenizer.encode(`${path}\n${text}`),
  );
  return { header: [...header, ...(await Promise.all(files)).flatMap((tokens) => [file, ...tokens])], quotedFiles: [] };
}

export function quotedFilesOf({ tokenizer, name, snippets, lineComment = "//" }: OpeningOptions): Promise<Token[]> {
  const quoted = snippets.map(({ path, text }) => `${lineComment} ${path}\n${text}\n`).join("");
  return tokenizer.encode(quoted && `${quoted}${lineComment} ${name.path}\n`);
}

/** Tokenizes each set of snippets once, and keeps the result as long as the set is in use. */
export function oncePerSnippets(
  tokenize: (snippets: readonly Snippet[]) => Promise<Token[]>,
): (snippets: readonly Snippet[]) => Promise<Token[]> {
  const known = new WeakMap<readonly Snippet[], Token[]>();
  return async (snippets) => {
    const tokens = known.get(snippets) ?? (await tokenize(snippets));
    known.set(snippets, tokens);
    return tokens;
  };
}

export function promptFrom(parts: PromptParts, word: Token[]): Prompt & { parts: PromptParts } {
  const { opening, bareOpening, prefix, infill } = parts;
  const tokens = opening.concat(prefix);
  // The other files are all that stays when the window moves. Without any, a branch point there saves nothing.
  const branchPoints = opening.length > bareOpening.length && (infill || prefix.length > 1) ? [opening.length] : [];
  if (infill) {
    // An anchor further down shares the prefix, but its last line feed is often one token with the white space after it.
    branchPoints.push(tokens.length - 1);
    tokens.push(infill.markers.suffix, ...infill.suffix);
    branchPoints.push(tokens.length);
    tokens.push(infill.markers.middle, ...infill.typed);
  }
  return { tokens, word, branchPoints, parts };
}
