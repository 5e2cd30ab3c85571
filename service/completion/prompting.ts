// From a request and a model to the layout, the snippets and the prompt that suit both.
import type { CompletionModel } from "../backends/backend";
import type { Layout } from "../protocol/completion";
import { chooseSnippets } from "./context/choice";
import { type ContextFile, outsideWindow, rank } from "./context/ranking";
import type { Snippet } from "./context/snippets";
import { type Excerpt, isOnlyIndentation } from "./excerpt";
import { createLayout, layoutFor } from "./layouts";
import { type Prompt, type PromptLayout, type SnippetsOf, snippetTokensFor, windowFor } from "./layouts/prompt";
import type { CompletionRequest } from "./request";

export function layoutOf({ settings }: CompletionRequest, { tokenizer }: CompletionModel): Layout {
  return layoutFor(settings["completion.layout"], tokenizer.vocabulary);
}

/** The layout outlives the request, and so holds none of its text. */
export function promptsFor(request: CompletionRequest, model: CompletionModel): PromptLayout {
  const { tokenizer, contextTokens } = model;
  const { name, point } = request;
  const options = { tokenizer, size: windowFor(contextTokens), name, lineComment: point.language.lineComment };
  return createLayout(layoutOf(request, model), options);
}

/** On a line of only indentation the model is asked from column 0, so that it can step out of the block. */
export function buildPrompt(prompts: PromptLayout, excerpt: Excerpt, snippetsOf: SnippetsOf): Promise<Prompt> {
  return prompts.build(isOnlyIndentation(excerpt) ? { ...excerpt, before: "" } : excerpt, snippetsOf);
}

/** What the prompt should quote from now on. */
export function snippetsFor(
  request: CompletionRequest,
  model: CompletionModel,
  inUse: readonly Snippet[],
  files: readonly ContextFile[],
): Promise<readonly Snippet[]> {
  const { excerpt, settings } = request;
  const window = windowFor(model.contextTokens);
  if (layoutOf(request, model) === "plain") window.suffixTokens = 0;
  const ranked = rank(outsideWindow(files, excerpt, window), excerpt);
  const budget = Math.min(settings["completion.projectTokens"], snippetTokensFor(model.contextTokens));
  return chooseSnippets(inUse, ranked, budget, (text) => model.estimateTokens(text));
}

export function pathsOf(snippets: readonly Snippet[]): string[] {
  return [...new Set(snippets.map(({ path }) => path))];
}
