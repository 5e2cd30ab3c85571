import { LRUCache } from "lru-cache";
import type { InlineCompletionItem } from "vscode-languageserver-protocol";
import type { Backend, CompletionJob, CompletionModel, CompletionOutput, Lookahead } from "../backends/backend";
import { hasCode, messageOf } from "../base/errors";
import type { CompletionReport, Declined, PromptRecord } from "../protocol/completion";
import type { Usage } from "../scheduling/generation";
import type { ContextFile } from "./context/ranking";
import { DocumentMemory, type Origin } from "./document-memory";
import { pathsOf, snippetsFor } from "./prompting";
import type { CompletionRequest } from "./request";
import { itemOf, reasonWithheld, suggestionOf } from "./suggestion";

const DOCUMENTS_REMEMBERED = 256;
/** A key that does not need a step's tokens still waits for it to end. Shorter steps are mostly overhead. */
const PAUSE_STEP_MS = 100;

export interface Completion extends Pick<
  CompletionReport,
  "layout" | "shortPrompt" | "typedThrough" | "withheld" | "server"
> {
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
  prefetch(request: CompletionRequest, cancel: AbortSignal): Promise<void> {
    return this.inPause(request, cancel, async (memory, lookahead, signal) => {
      const rest = memory.restOfLastSuggestion(request);
      if (rest) {
        // The classic layout puts accepted text before the suffix, so nothing computed after it could be used.
        // After a short prompt, the time is better spent on the full one.
        if (memory.layout !== "classic" && !rest.isShort) await lookahead.prefetchNextLine(signal);
        return;
      }
      const job = await memory.jobFor(request, signal, () => true);
      if (isJob(job)) await lookahead.prefetch(job);
    });
  }

  /** Computes the full prompt that a short one stands in for, and its suggestion. The next key then uses it. */
  catchUp(request: CompletionRequest, cancel: AbortSignal): Promise<void> {
    return this.inPause(request, cancel, async (memory, lookahead, signal) => {
      if (!memory.shortPrompts.isInUse) return;
      const job = await memory.fullJobFor(request, signal);
      if (!isJob(job) || !(await lookahead.prefill(job, { stepMs: PAUSE_STEP_MS })) || signal.aborted) return;
      memory.shortPrompts.end();
      await lookahead.prefetch(job);
    });
  }

  /** Computes the prompt that Backspace would need, where that would move the anchor. */
  prefetchBackspace(request: CompletionRequest, cancel: AbortSignal): Promise<void> {
    return this.inPause(request, cancel, async (memory, lookahead, signal) => {
      const job = await memory.backspaceJobFor(request, signal);
      if (isJob(job)) await lookahead.prefill(job, { stepMs: PAUSE_STEP_MS });
    });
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
    if (!writer.lookahead) {
      contexts.replaceAll(await snippetsFor(request, hold.model, contexts.latest, files));
      return pathsOf(contexts.latest);
    }
    const context = await memory.contextAt(request, signal);
    const next = context?.prepare(await snippetsFor(request, hold.model, context.intended, files));
    if (next) {
      const job = await memory.fullJobFor(request, signal, next);
      const isComputed = isJob(job) && (await writer.lookahead.prefill(job, { isAwaited }));
      if (isComputed && !signal.aborted) context?.promote(next);
    }
    return pathsOf(contexts.latest);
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
    backend: Pick<Backend, "acquire" | "acquireIfAwake">,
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
      const shortPrompt = rest.isShort || undefined;
      return { items, usage, typedThrough: true, shortPrompt, layout: memory.layout, server: hold.model.serverUrl };
    }

    const job = await memory.jobFor(request, signal, () => {
      using background = backend.acquireIfAwake(request);
      return background !== undefined;
    });
    if (!isJob(job)) return job;
    const output = await memory.writer.write(job);
    return output && this.offer({ ...output, isShort: job.isShort }, request, memory, hold.model);
  }

  /** Runs `work` only on a local model that is awake, and stops it if the model must move. */
  private async inPause(
    request: CompletionRequest,
    cancel: AbortSignal,
    work: (memory: DocumentMemory, lookahead: Lookahead, signal: AbortSignal) => Promise<void>,
  ): Promise<void> {
    using hold = this.backend.acquireIfAwake(request);
    if (!hold) return;
    const signal = AbortSignal.any([cancel, hold.interruption]);
    const memory = await this.memoryOf(request, hold.model);
    const { lookahead } = memory.writer;
    if (lookahead && !signal.aborted) await work(memory, lookahead, signal);
  }

  /** Filters the raw output into suggestions, and remembers the first in case the user types along with it. */
  private offer(
    { best, alternatives, usage, promptTokens, isShort, firstTokenAtMs, readBack }: CompletionOutput & Origin,
    request: CompletionRequest,
    memory: DocumentMemory,
    { tokenizer, serverUrl }: CompletionModel,
  ): Completion {
    const { layout } = memory;
    const suggestions = [best, ...alternatives].flatMap(
      (written) => suggestionOf(written, request, tokenizer.vocabulary.markerTexts) ?? [],
    );
    const distinct = [...new Map(suggestions.map((each) => [each.text, each])).values()];
    memory.noteShown(request, distinct[0], { promptTokens, isShort });
    return {
      items: distinct.map((each) => itemOf(each, request)),
      layout,
      shortPrompt: isShort || undefined,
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
    if (request.snippets) await memory.quote(request.snippets);
    return memory;
  }
}

function isJob<Job extends CompletionJob>(built: Job | Declined | undefined): built is Job {
  return built !== undefined && !("reason" in built);
}
