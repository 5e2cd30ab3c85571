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
import { lastThatFit } from "./context/choice";
import { type PromptContext, PromptContexts, type WindowContext } from "./context/prompt-contexts";
import type { Snippet } from "./context/snippets";
import { NO_SNIPPETS, type Prompt, type PromptLayout, type SnippetsOf, snippetTokensFor } from "./layouts/prompt";
import { buildPrompt, layoutOf, promptsFor } from "./prompting";
import type { CompletionRequest } from "./request";
import { ShortPrompts } from "./short-prompts";
import { Shown, type Suggestion } from "./shown";
import { isComplete, isStranded } from "./suggestion";

export interface PromptJob extends CompletionJob {
  isShort: boolean;
}

/** The prompt that a suggestion was written from. */
export interface Origin {
  promptTokens: number;
  isShort: boolean;
}

/**
 * What one document keeps from key to key, for one model: its prompts, its writer and its last suggestion.
 * Every part checks itself against the text, so none needs to be told of an edit.
 */
export class DocumentMemory {
  readonly layout: Layout;
  readonly contexts: PromptContexts;
  readonly shortPrompts: ShortPrompts;
  writer: CompletionWriter;

  private readonly prompts: PromptLayout;
  private readonly activeSnippets: SnippetsOf = (window) => this.contexts.of(window).active.snippets;
  /** A layout remembers its last prompt, so an overtaken one must not be built after its successor. */
  private readonly building = new Mutex();
  private given?: readonly Snippet[];
  private last?: { shown: Shown; settings: Settings; origin: Origin };

  constructor(
    request: CompletionRequest,
    private readonly model: CompletionModel,
  ) {
    this.layout = layoutOf(request, model);
    this.contexts = new PromptContexts(request.owner);
    this.prompts = promptsFor(request, model);
    this.shortPrompts = new ShortPrompts(`${request.owner} short`, model.tokenizer);
    this.writer = model.createWriter();
  }

  /**
   * The job for a key. It has a short prompt if the full one would keep the user waiting, and `canCatchUp` says that a
   * pause could compute the full one.
   */
  jobFor(
    request: CompletionRequest,
    signal: AbortSignal,
    canCatchUp: () => boolean,
  ): Promise<PromptJob | Declined | undefined> {
    return this.build(signal, async () => {
      const prompt = await buildPrompt(this.prompts, request.excerpt, this.activeSnippets);
      const job = this.jobOf(request, prompt, this.contexts.enter(prompt.window).active.sequenceName, signal);
      if ("reason" in job) return job;
      const short = await this.shorten(request, prompt, job.sequenceName, canCatchUp);
      const shortJob = short && this.jobOf(request, short, this.shortPrompts.sequenceName, signal);
      return shortJob && !("reason" in shortJob) ? { ...shortJob, isShort: true } : { ...job, isShort: false };
    });
  }

  /** With the snippets that are in use at the cursor, unless `context` has others. */
  fullJobFor(
    request: CompletionRequest,
    signal: AbortSignal,
    context?: PromptContext,
  ): Promise<CompletionJob | Declined | undefined> {
    return this.build(signal, async () => {
      const prompt = await buildPrompt(
        this.prompts,
        request.excerpt,
        context ? () => context.snippets : this.activeSnippets,
      );
      return this.jobOf(request, prompt, (context ?? this.contexts.enter(prompt.window).active).sequenceName, signal);
    });
  }

  /** Undefined unless deleting back from here would soon change much of the prompt. */
  backspaceJobFor(request: CompletionRequest, signal: AbortSignal): Promise<CompletionJob | Declined | undefined> {
    return this.build(signal, async () => {
      const prompt = await this.prompts.buildForBackspace?.(request.excerpt, this.activeSnippets);
      return prompt && this.jobOf(request, prompt, `${request.owner} backspace`, signal);
    });
  }

  /** Finding the window takes tokenizing, which may send the text to a server. */
  contextAt({ excerpt }: CompletionRequest, signal: AbortSignal): Promise<WindowContext | undefined> {
    return this.build(signal, async () =>
      this.contexts.enter((await buildPrompt(this.prompts, excerpt, this.activeSnippets)).window),
    );
  }

  noteShown({ excerpt, settings }: CompletionRequest, suggestion: Suggestion | undefined, origin: Origin): void {
    this.last = suggestion && { shown: new Shown(excerpt, suggestion), settings, origin };
  }

  /** Undefined unless the user is typing along with the last suggestion. */
  restOfLastSuggestion({
    isManual,
    settings,
    excerpt,
  }: CompletionRequest): ({ suggestion: Suggestion } & Origin) | undefined {
    const { last } = this;
    if (isManual || !last || !isDeepStrictEqual(last.settings, settings)) return undefined;
    const suggestion = last.shown.restAt(excerpt);
    return suggestion && { suggestion, ...last.origin };
  }

  /** Every prompt from now on quotes the last of these, as many as fit. */
  async quote(snippets: readonly Snippet[]): Promise<void> {
    if (snippets === this.given) return;
    const { model } = this;
    const budget = snippetTokensFor(model.contextTokens);
    this.contexts.replaceAll(await lastThatFit(snippets, budget, (text) => model.estimateTokens(text)));
    this.given = snippets;
  }

  /** A quoted file may have become secret or ignored since the last key. What was written from it goes too. */
  async dropExcludedSnippets({ mayQuote, settings }: CompletionRequest): Promise<void> {
    const uris = new Set(this.contexts.all.map(({ uri }) => uri));
    const verdicts = await Promise.all([...uris].map((uri) => mayQuote(uri, settings)));
    if (!verdicts.includes(false)) return;
    this.contexts.replaceAll(NO_SNIPPETS);
    this.last = undefined;
    this.writer = this.model.createWriter();
  }

  /** Undefined if `signal` aborts before its turn, since tokenizing may send the text to a server. */
  private build<Built>(signal: AbortSignal, work: () => Promise<Built>): Promise<Built | undefined> {
    return this.building.runExclusive(() => (signal.aborted ? undefined : work()));
  }

  private async shorten(
    { isManual, settings }: CompletionRequest,
    full: Prompt,
    sequenceName: string,
    canCatchUp: () => boolean,
  ): Promise<Prompt | undefined> {
    const { lookahead } = this.writer;
    const when = settings["completion.shortPrompt"];
    // Someone who asks wants the best that the model can do, and is ready to wait for it.
    if (isManual || when === "never") return undefined;
    if (when === "always") return this.shortPrompts.shortest(full);
    if (!lookahead || !settings["completion.prefetch"]) return undefined;
    const short = await this.shortPrompts.insteadOf(full, sequenceName, lookahead);
    return short && canCatchUp() ? short : undefined;
  }

  private jobOf(
    request: CompletionRequest,
    prompt: Prompt,
    sequenceName: string,
    signal: AbortSignal,
  ): CompletionJob | Declined {
    const { owner, settings, isManual } = request;
    const { tokens, word } = prompt;
    const room = this.model.contextTokens - tokens.length - word.length - HEALING_TOKENS_MAX;
    if (room < 1) return tooLargeFor(this.model);

    const { markerTexts } = this.model.tokenizer.vocabulary;
    return {
      owner,
      sequenceName,
      prompt: settings["completion.healWords"] ? prompt : withoutHealing(prompt),
      maxTokens: Math.min(settings["completion.maxTokens"], room),
      // Someone who asks wants the best guess, however poor, and others to choose from.
      minConfidence: isManual ? 0 : settings["completion.minConfidence"],
      alternatives: isManual ? settings["completion.alternatives"] : 0,
      isComplete: (output) => isComplete(output, request, markerTexts) || request.isLongEnough?.(output) === true,
      isStranded: (output) => isStranded(output, request, markerTexts),
      signal,
    };
  }
}

function tooLargeFor({ contextTokens, serverUrl }: CompletionModel): Declined {
  const limit = serverUrl
    ? `team server's ${contextTokens} tokens`
    : `${contextTokens} tokens of "engine.contextTokens"`;
  return { code: "too-large", reason: `The text at the cursor needs more than the ${limit}.` };
}
