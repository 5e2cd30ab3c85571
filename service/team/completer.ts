import { Mutex } from "async-mutex";
import { LRUCache } from "lru-cache";
import type { Completion } from "../completion/completer";
import type { Source } from "../completion/context/ranking";
import type { Snippet } from "../completion/context/snippets";
import type { PromptLayout } from "../completion/layouts/prompt";
import { readBack } from "../completion/prompt-record";
import {
  buildPrompt,
  DOCUMENTS_REMEMBERED,
  forgetOwner,
  type LastSuggestion,
  layoutOf,
  mayQuoteAll,
  memoryKeyOf,
  pathsOf,
  promptsFor,
  type Reader,
  restOf,
  snippetsFor,
} from "../completion/prompting";
import type { CompletionRequest } from "../completion/request";
import { Shown } from "../completion/shown";
import { itemOf, reasonWithheld, suggestionOf } from "../completion/suggestion";
import type { CompletionReport, Declined, PromptRecord } from "../protocol/completion";
import type { Clock } from "../base/clock";
import { generate, type Generated } from "./generation";
import type { ServedModel } from "./served-model";

/** Fewer than code usually has, so that an estimate errs on the long side. */
const CHARACTERS_PER_TOKEN = 3;

/** Holds one model's tokens and one set of snippets, and is replaced with either. */
interface Prompter {
  model: ServedModel;
  prompts: PromptLayout;
  /** A layout remembers its last prompt, so an overtaken one must not be built after its successor. */
  building: Mutex;
}

interface DocumentMemory {
  snippets: readonly Snippet[];
  prompter?: Prompter;
  last?: LastSuggestion & { promptTokens: number };
}

/** Turns requests into suggestions on a team server. */
export class TeamCompleter {
  private readonly documents = new LRUCache<string, DocumentMemory>({ max: DOCUMENTS_REMEMBERED });

  constructor(private readonly clock: Pick<Clock, "nowMs">) {}

  /** Resolves to undefined if `signal` cancels it first. */
  async complete(
    model: ServedModel,
    request: CompletionRequest,
    signal: AbortSignal,
  ): Promise<(Completion & Pick<CompletionReport, "server">) | Declined | undefined> {
    const { excerpt, name, settings } = request;
    const memory = await this.checkedMemoryOf(request, model);
    const layout = layoutOf(request, model);
    const { last } = memory;
    const rest = restOf(last, request);
    if (last && rest) {
      const usage = { promptTokensComputed: 0, promptTokensReused: last.promptTokens, tokensGenerated: 0 };
      return { items: [itemOf(rest, request)], layout, usage, typedThrough: true, server: model.url };
    }

    const { prompts, building } = prompterOf(memory, request, model);
    const prompt = await building.runExclusive(() => (signal.aborted ? undefined : buildPrompt(prompts, excerpt)));
    if (!prompt) return undefined;
    const room = model.contextTokens - prompt.tokens.length - prompt.word.length;
    if (room < 1) {
      const reason = `The text at the cursor needs more than the team server's ${model.contextTokens} tokens.`;
      return { code: "too-large", reason };
    }
    const maxTokens = Math.min(settings["completion.maxTokens"], room);
    const generated = await generate(prompt, { model, request, maxTokens, clock: this.clock, signal });
    if (signal.aborted) return undefined;

    const { tokens, usage, firstTokenAtMs } = generated;
    const suggestion = suggestionOf(generated, request, model.vocabulary.markerTexts);
    memory.last = suggestion && { shown: new Shown(excerpt, suggestion), settings, promptTokens: tokens.length };
    return {
      items: suggestion ? [itemOf(suggestion, request)] : [],
      ...{ layout, usage, firstTokenAtMs, server: model.url },
      withheld: suggestion ? undefined : reasonWithheld(generated),
      record: () => ({ path: name.path, layout, ...recordOf(generated, model) }),
    };
  }

  /** Chooses what the next prompt will quote, and returns its paths. Lengths are estimated, so that nothing is sent. */
  async refreshContext(request: CompletionRequest, sources: readonly Source[], reader: Reader): Promise<string[]> {
    const memory = this.memoryOf(request, reader);
    const estimateTokens = (text: string): Promise<number> => Promise.resolve(text.length / CHARACTERS_PER_TOKEN);
    const snippets = await snippetsFor(request, reader, { inUse: memory.snippets, sources }, estimateTokens);
    if (JSON.stringify(snippets) !== JSON.stringify(memory.snippets))
      Object.assign(memory, { snippets, prompter: undefined });
    return pathsOf(snippets);
  }

  forget(owner: string): void {
    forgetOwner(this.documents, owner);
  }

  private async checkedMemoryOf(request: CompletionRequest, reader: Reader): Promise<DocumentMemory> {
    const memory = this.memoryOf(request, reader);
    if (!(await mayQuoteAll(request, memory.snippets)))
      Object.assign(memory, { snippets: [], prompter: undefined, last: undefined });
    return memory;
  }

  private memoryOf(request: CompletionRequest, reader: Reader): DocumentMemory {
    const key = memoryKeyOf(request, reader);
    const memory = this.documents.get(key) ?? { snippets: [] };
    this.documents.set(key, memory);
    return memory;
  }
}

function prompterOf(memory: DocumentMemory, request: CompletionRequest, model: ServedModel): Prompter {
  if (memory.prompter?.model === model) return memory.prompter;
  return (memory.prompter = { model, prompts: promptsFor(request, model)(memory.snippets), building: new Mutex() });
}

/** Output arrives as text, so only the prompt is read back from tokens. */
function recordOf({ tokens, usage, output }: Generated, model: ServedModel): Pick<PromptRecord, "tokens" | "parts"> {
  const prompt = readBack({ tokens, promptLength: tokens.length }, usage.promptTokensReused, model.vocabulary);
  return {
    tokens: { ...prompt.tokens, generated: usage.tokensGenerated },
    parts: [...prompt.parts, { use: "generated", isMarker: false, text: output }],
  };
}
