// What a completer does before it asks its model, whether that is local or on a team server.
import { isDeepStrictEqual } from "node:util";
import type { Layout } from "../protocol/completion";
import type { Settings } from "../protocol/settings";
import { chooseSnippets } from "./context/choice";
import { outsideWindow, rank, type Source } from "./context/ranking";
import type { Snippet } from "./context/snippets";
import { type Excerpt, isOnlyIndentation } from "./excerpt";
import { createLayout, layoutFor } from "./layouts";
import { type Prompt, type PromptLayout, snippetTokensFor, windowFor } from "./layouts/prompt";
import type { CompletionRequest } from "./request";
import type { Shown, Suggestion } from "./shown";
import type { Tokenizer } from "../engine/tokenizer";

export const DOCUMENTS_REMEMBERED = 256;

/** What a prompt depends on in a model. */
export interface Reader {
  tokenizer: Tokenizer;
  contextTokens: number;
}

export interface LastSuggestion {
  shown: Shown;
  settings: Settings;
}

export function layoutOf({ settings }: CompletionRequest, { tokenizer }: Reader): Layout {
  return layoutFor(settings["completion.layout"], tokenizer.vocabulary);
}

/** Requests with one key can share prompts and snippets. */
export function memoryKeyOf(request: CompletionRequest, reader: Reader): string {
  const { owner, name, workspace, settings } = request;
  return JSON.stringify([owner, name, layoutOf(request, reader), workspace, settings["completion.projectTokens"]]);
}

export function forgetOwner(memories: { keys(): Iterable<string>; delete(key: string): unknown }, owner: string): void {
  for (const key of [...memories.keys()]) if ((JSON.parse(key) as string[])[0] === owner) memories.delete(key);
}

/** The function that it returns outlives the request, and so holds none of its text. */
export function promptsFor(request: CompletionRequest, reader: Reader): (snippets: readonly Snippet[]) => PromptLayout {
  const layout = layoutOf(request, reader);
  const { tokenizer, contextTokens } = reader;
  const { name, point } = request;
  const options = { tokenizer, size: windowFor(contextTokens), name, lineComment: point.language.lineComment };
  return (snippets) => createLayout(layout, { ...options, snippets });
}

/** On a line of only indentation the model is asked from column 0, so that it can step out of the block. */
export function buildPrompt(prompts: PromptLayout, excerpt: Excerpt): Promise<Prompt> {
  return prompts.build(isOnlyIndentation(excerpt) ? { ...excerpt, before: "" } : excerpt);
}

/** What the prompt should quote from now on. */
export function snippetsFor(
  request: CompletionRequest,
  reader: Reader,
  { inUse, sources }: { inUse: readonly Snippet[]; sources: readonly Source[] },
  countTokens: (text: string) => Promise<number>,
): Promise<readonly Snippet[]> {
  const { excerpt, settings } = request;
  const { contextTokens } = reader;
  const window = { ...windowFor(contextTokens), ...(layoutOf(request, reader) === "plain" && { suffixTokens: 0 }) };
  const budget = Math.min(settings["completion.projectTokens"], snippetTokensFor(contextTokens));
  return chooseSnippets(inUse, rank(outsideWindow(sources, excerpt, window), excerpt), budget, countTokens);
}

/** A quoted file may have become secret or ignored since the last key. */
export async function mayQuoteAll(request: CompletionRequest, snippets: readonly Snippet[]): Promise<boolean> {
  const uris = [...new Set(snippets.map(({ uri }) => uri))];
  return !(await Promise.all(uris.map((uri) => request.mayQuote(uri, request.settings)))).includes(false);
}

export function pathsOf(snippets: readonly Snippet[]): string[] {
  return [...new Set(snippets.map(({ path }) => path))];
}

/** What is left of the last suggestion, if the user is typing along with it. */
export function restOf(
  last: LastSuggestion | undefined,
  { isManual, settings, excerpt }: CompletionRequest,
): Suggestion | undefined {
  return !isManual && last && isDeepStrictEqual(last.settings, settings) ? last.shown.restAt(excerpt) : undefined;
}
