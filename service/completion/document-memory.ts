import { isDeepStrictEqual } from "node:util";
import { Mutex } from "async-mutex";
import {
  type CompletionJob,
  type CompletionModel,
  type CompletionWriter,
  HEALING_TOKENS_MAX,
  withoutHealing,
} from "../backends/backend";
import type { Declined, Layout } from "../protocol/completion";
import type { Settings } from "../protocol/settings";
import { type PromptContext, PromptContexts } from "./context/prompt-contexts";
import { buildPrompt, layoutOf, promptsFor } from "./prompting";
import type { CompletionRequest } from "./request";
import { Shown, type Suggestion } from "./shown";
import { isComplete, isStranded } from "./suggestion";

/**
 * What one document keeps from key to key, for one model: its prompts, its writer and its last suggestion.
 * Every part checks itself against the text, so none needs to be told of an edit.
 */
export class DocumentMemory {
  readonly layout: Layout;
  readonly contexts: PromptContexts;
  writer: CompletionWriter;

  /** A layout remembers its last prompt, so an overtaken one must not be built after its successor. */
  private readonly building = new Mutex();
  private last?: { shown: Shown; settings: Settings; promptTokens: number };

  constructor(
    request: CompletionRequest,
    private readonly model: CompletionModel,
  ) {
    this.layout = layoutOf(request, model);
    this.contexts = new PromptContexts(request.owner, promptsFor(request, model));
    this.writer = model.createWriter();
  }

  /** Builds the prompt. Undefined if `signal` aborts first, since tokenizing may send the text to a server. */
  async jobFor(
    request: CompletionRequest,
    signal: AbortSignal,
    context: PromptContext = this.contexts.active,
  ): Promise<CompletionJob | Declined | undefined> {
    const { owner, excerpt, settings, isManual } = request;
    const prompt = await this.building.runExclusive(() =>
      signal.aborted ? undefined : buildPrompt(context.prompts, excerpt),
    );
    if (!prompt) return undefined;
    const { tokens, word } = prompt;
    const room = this.model.contextTokens - tokens.length - word.length - HEALING_TOKENS_MAX;
    if (room < 1) return tooLargeFor(this.model);

    const { markerTexts } = this.model.tokenizer.vocabulary;
    return {
      owner,
      sequenceName: `${context.sequenceName} at ${prompt.windowId ?? 0}`,
      prompt: settings["completion.healWords"] ? prompt : withoutHealing(prompt),
      maxTokens: Math.min(settings["completion.maxTokens"], room),
      // Someone who asks wants the best guess, however poor, and others to choose from.
      minConfidence: isManual ? 0 : settings["completion.minConfidence"],
      alternatives: isManual ? settings["completion.alternatives"] : 0,
      isComplete: (output) => isComplete(output, request, markerTexts),
      isStranded: (output) => isStranded(output, request, markerTexts),
      signal,
    };
  }

  noteShown({ excerpt, settings }: CompletionRequest, suggestion: Suggestion | undefined, promptTokens: number): void {
    this.last = suggestion && { shown: new Shown(excerpt, suggestion), settings, promptTokens };
  }

  /** Undefined unless the user is typing along with the last suggestion. */
  restOfLastSuggestion({
    isManual,
    settings,
    excerpt,
  }: CompletionRequest): { suggestion: Suggestion; promptTokens: number } | undefined {
    const { last } = this;
    if (isManual || !last || !isDeepStrictEqual(last.settings, settings)) return undefined;
    const suggestion = last.shown.restAt(excerpt);
    return suggestion && { suggestion, promptTokens: last.promptTokens };
  }

  /** A quoted file may have become secret or ignored since the last key. What was written from it goes too. */
  async dropExcludedSnippets({ mayQuote, settings }: CompletionRequest): Promise<void> {
    const uris = new Set(this.contexts.active.snippets.map(({ uri }) => uri));
    const verdicts = await Promise.all([...uris].map((uri) => mayQuote(uri, settings)));
    if (!verdicts.includes(false)) return;
    this.contexts.dropSnippets();
    this.last = undefined;
    this.writer = this.model.createWriter();
  }
}

function tooLargeFor({ contextTokens, serverUrl }: CompletionModel): Declined {
  const limit = serverUrl
    ? `team server's ${contextTokens} tokens`
    : `${contextTokens} tokens of "engine.contextTokens"`;
  return { code: "too-large", reason: `The text at the cursor needs more than the ${limit}.` };
}
