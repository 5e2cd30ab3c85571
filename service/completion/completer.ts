import { LRUCache } from "lru-cache";
import type { InlineCompletionItem } from "vscode-languageserver-protocol";
import type { Backend, CompletionModel, CompletionOutput } from "../backends/backend";
import { hasCode, messageOf } from "../base/errors";
import type { CompletionReport, Declined, PromptRecord } from "../protocol/completion";
import type { Usage } from "../scheduling/generation";
import type { ContextFile } from "./context/ranking";
import { DocumentMemory } from "./document-memory";
import { pathsOf, snippetsFor } from "./prompting";
import type { CompletionRequest } from "./request";
import { itemOf, reasonWithheld, suggestionOf } from "./suggestion";

const DOCUMENTS_REMEMBERED = 256;

export interface Completion extends Pick<CompletionReport, "layout" | "typedThrough" | "withheld" | "server"> {
  items: InlineCompletionItem[];
  usage: Usage;
  /** Both are absent if the model was not asked. */
  firstTokenAtMs?: number;
  record?: () => PromptRecord;
}

/** Turns requests into suggestions: it builds the prompt, asks the back end, and filters what that wrote. */
export class Completer {
  /** A memory holds one model's tokens, so a document has one for each model, which goes when that model does. */
  private readonly documents = new LRUCache<string, WeakMap<CompletionModel, DocumentMemory>>({
    max: DOCUMENTS_REMEMBERED,
  });

  constructor(private readonly backend: Pick<Backend, "acquire" | "acquireIfAwake" | "fallbackFor" | "forget">) {}

  /** Resolves to undefined if `signal` cancels it first. */
  async complete(request: CompletionRequest, signal: AbortSignal): Promise<Completion | Declined | undefined> {
    try {
      return await this.attempt(this.backend, request, signal).catch((error: unknown) => {
        const fallback = this.backend.fallbackFor(error, request);
        if (!fallback) throw error;
        // Its model needs a prompt in its own tokens, so everything is done again.
        return this.attempt(fallback, request, signal);
      });
    } catch (error) {
      if (hasCode(error, "lent")) return { code: "lent", reason: messageOf(error) };
      throw error;
    }
  }

  /** Computes what will probably be asked next: the line after a suggestion that is showing here, or else this request. */
  async prefetch(request: CompletionRequest, cancel: AbortSignal): Promise<void> {
    using hold = this.backend.acquireIfAwake(request);
    if (!hold) return;
    const signal = AbortSignal.any([cancel, hold.interruption]);
    const memory = await this.memoryOf(request, hold.model);
    const { lookahead } = memory.writer;
    if (!lookahead || signal.aborted) return;
    if (memory.restOfLastSuggestion(request)) {
      // The classic layout puts accepted text before the suffix, so nothing computed after it could be used.
      if (memory.layout !== "classic") await lookahead.prefetchNextLine(signal);
      return;
    }
    const job = await memory.jobFor(request, signal);
    if (job && !("reason" in job)) await lookahead.prefetch(job);
  }

  /**
   * Chooses what the prompt should quote from `files`, and computes that prompt before any key depends on it.
   * Returns the paths then in use. It wakes the model only if a client awaits it.
   */
  async refreshContext(
    request: CompletionRequest,
    files: readonly ContextFile[],
    { signal: cancel, isAwaited }: { signal: AbortSignal; isAwaited: boolean },
  ): Promise<string[]> {
    using hold = isAwaited ? await this.backend.acquire(request) : this.backend.acquireIfAwake(request);
    if (!hold) return [];
    const signal = AbortSignal.any([cancel, hold.interruption]);
    const memory = await this.memoryOf(request, hold.model);
    const { contexts, writer } = memory;
    const next = contexts.prepare(await snippetsFor(request, hold.model, contexts.intended, files));
    if (next && !writer.lookahead) contexts.promote(next);
    else if (next) {
      const job = await memory.jobFor(request, signal, next);
      const isComputed = job && !("reason" in job) && (await writer.lookahead?.prefill(job, { isAwaited }));
      if (isComputed && !signal.aborted) contexts.promote(next);
    }
    return pathsOf(contexts.active.snippets);
  }

  /** Drops all that is remembered and cached for these documents. */
  forget(owners: string[]): Promise<void> {
    for (const key of [...this.documents.keys()]) {
      const [owner] = JSON.parse(key) as [string];
      if (owners.includes(owner)) this.documents.delete(key);
    }
    return this.backend.forget(owners);
  }

  private async attempt(
    backend: Pick<Backend, "acquire">,
    request: CompletionRequest,
    signal: AbortSignal,
  ): Promise<Completion | Declined | undefined> {
    using hold = await backend.acquire(request, signal);
    if (!hold || signal.aborted) return undefined;
    const memory = await this.memoryOf(request, hold.model);

    const rest = memory.restOfLastSuggestion(request);
    if (rest) {
      const usage = { promptTokensComputed: 0, promptTokensReused: rest.promptTokens, tokensGenerated: 0 };
      const items = [itemOf(rest.suggestion, request)];
      return { items, usage, typedThrough: true, layout: memory.layout, server: hold.model.serverUrl };
    }

    const job = await memory.jobFor(request, signal);
    if (!job || "reason" in job) return job;
    const output = await memory.writer.write(job);
    return output && this.offer(output, request, memory, hold.model);
  }

  /** Filters the raw output into suggestions, and remembers the first in case the user types along with it. */
  private offer(
    { best, alternatives, usage, promptTokens, firstTokenAtMs, readBack }: CompletionOutput,
    request: CompletionRequest,
    memory: DocumentMemory,
    { tokenizer, serverUrl }: CompletionModel,
  ): Completion {
    const { layout } = memory;
    const suggestions = [best, ...alternatives].flatMap(
      (written) => suggestionOf(written, request, tokenizer.vocabulary.markerTexts) ?? [],
    );
    const distinct = [...new Map(suggestions.map((each) => [each.text, each])).values()];
    memory.noteShown(request, distinct[0], promptTokens);
    return {
      items: distinct.map((each) => itemOf(each, request)),
      layout,
      usage,
      firstTokenAtMs,
      server: serverUrl,
      withheld: distinct.length > 0 ? undefined : reasonWithheld(best),
      record: () => ({ path: request.name.path, layout, ...readBack() }),
    };
  }

  private async memoryOf(request: CompletionRequest, model: CompletionModel): Promise<DocumentMemory> {
    // Requests that agree in all of these can share prompts and snippets.
    const { owner, name, workspace, settings } = request;
    const key = JSON.stringify([
      owner,
      name,
      workspace,
      settings["completion.layout"],
      settings["completion.projectTokens"],
    ]);
    const byModel = this.documents.get(key) ?? new WeakMap<CompletionModel, DocumentMemory>();
    const memory = byModel.get(model) ?? new DocumentMemory(request, model);
    this.documents.set(key, byModel.set(model, memory));
    await memory.dropExcludedSnippets(request);
    return memory;
  }
}
