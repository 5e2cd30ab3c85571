import { Mutex } from "async-mutex";
import { LRUCache } from "lru-cache";
import type { InlineCompletionItem } from "vscode-languageserver-protocol";
import type { Engine } from "../engine/engine";
import type { CompletionReport, Declined, Layout, PromptRecord } from "../protocol/completion";
import type { Clock } from "../base/clock";
import type { Usage } from "../scheduling/generation";
import type { Scheduler } from "../scheduling/scheduler";
import type { Source } from "./context/ranking";
import { EXTRA_PICKS_MAX, HealedGeneration } from "./healed-generation";
import { readBack } from "./prompt-record";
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
} from "./prompting";
import type { CompletionRequest } from "./request";
import { Shown } from "./shown";
import { type Stage, Stages } from "./stages";
import { isComplete, isStranded, itemOf, reasonWithheld, suggestionOf } from "./suggestion";

/** A suggestion, its sequel, and the few keys between accepting the one and wanting the other. */
const GENERATIONS_REMEMBERED = 4;

export interface Completion extends Pick<CompletionReport, "layout" | "typedThrough" | "withheld"> {
  items: InlineCompletionItem[];
  usage: Usage;
  /** Both are absent if the model was not asked. */
  firstTokenAtMs?: number;
  record?: () => PromptRecord;
}

export interface CompleterParts extends Reader {
  engine: Pick<Engine, "pickAgain">;
  scheduler: Pick<Scheduler, "run">;
  clock: Pick<Clock, "nowMs">;
}

/** A generation, and the sequence that it runs in. */
interface Begun {
  generation: HealedGeneration;
  owner: string;
}

/** Every part checks itself against the text, so none needs telling of an edit. */
interface DocumentMemory {
  layout: Layout;
  stages: Stages;
  /** A layout remembers its last prompt, so an overtaken one must not be built after its successor. */
  building: Mutex;
  /** The latest first. */
  generations: HealedGeneration[];
  last?: LastSuggestion & { source: Begun; sequel?: HealedGeneration };
}

/** Turns requests into suggestions on one model. */
export class Completer {
  private readonly documents = new LRUCache<string, DocumentMemory>({ max: DOCUMENTS_REMEMBERED });

  constructor(private readonly parts: CompleterParts) {}

  /** Resolves to undefined if `signal` cancels it first. */
  async complete(request: CompletionRequest, signal: AbortSignal): Promise<Completion | Declined | undefined> {
    const { scheduler, tokenizer, clock, contextTokens } = this.parts;
    if (signal.aborted) return undefined;
    const memory = await this.checkedMemoryOf(request);
    const { layout } = memory;
    const rest = restOf(memory.last, request);
    if (rest) {
      const promptTokensReused = memory.last?.source.generation.promptLength ?? 0;
      const usage = { promptTokensComputed: 0, promptTokensReused, tokensGenerated: 0 };
      return { items: [itemOf(rest, request)], layout, usage, typedThrough: true };
    }

    let firstTokenAtMs: number | undefined;
    const begun = await this.resume(memory, request, () => (firstTokenAtMs = clock.nowMs()));
    if (!begun) {
      const reason = `The text at the cursor needs more than the ${contextTokens} tokens of "engine.contextTokens".`;
      return { code: "too-large", reason };
    }
    const { generation } = begun;
    const usage = await scheduler.run({ ...begun, priority: "completion", signal });
    if (!generation.finished) return undefined;

    const alternatives = request.isManual ? await this.explore(generation, request, signal) : [];
    const suggestions = [generation, ...alternatives].flatMap(
      (each) => suggestionOf(each, request, tokenizer.vocabulary.markerTexts) ?? [],
    );
    const distinct = [...new Map(suggestions.map((each) => [each.text, each])).values()];
    const { settings } = request;
    memory.last = distinct[0] && { shown: new Shown(request.excerpt, distinct[0]), settings, source: begun };
    return {
      items: distinct.map((each) => itemOf(each, request)),
      layout,
      usage,
      firstTokenAtMs,
      withheld: distinct.length > 0 ? undefined : reasonWithheld(generation),
      record: () => ({
        path: request.name.path,
        layout,
        ...readBack(generation, usage.promptTokensReused, tokenizer.vocabulary),
      }),
    };
  }

  /** Computes what will probably be asked next: the sequel of a suggestion that is showing here, or else this one. */
  async prefetch(request: CompletionRequest, signal: AbortSignal): Promise<void> {
    const memory = await this.checkedMemoryOf(request);
    if (signal.aborted) return;
    const begun = await (restOf(memory.last, request) ? this.beginSequel(memory) : this.resume(memory, request));
    if (begun) await this.parts.scheduler.run({ ...begun, priority: "prefetch", isExpected: true, signal });
  }

  /** Computes the prompt with better snippets, if `sources` have any, in a second sequence. Returns the paths then in use. */
  async refreshContext(
    request: CompletionRequest,
    sources: readonly Source[],
    { signal, isAwaited }: { signal: AbortSignal; isAwaited: boolean },
  ): Promise<string[]> {
    const { tokenizer, scheduler } = this.parts;
    const { stages } = await this.checkedMemoryOf(request);
    const countTokens = async (text: string): Promise<number> => (await tokenizer.encode(text)).length;
    const snippets = await snippetsFor(request, this.parts, { inUse: stages.intended, sources }, countTokens);
    const stage = stages.prepare(snippets);
    const begun = stage && (await this.begin(stage, request, 1));
    if (begun) {
      await scheduler.run({ ...begun, priority: "prefetch", isAwaited, signal });
      if (begun.generation.finished && !signal.aborted) stages.promote(stage);
    }
    return pathsOf(stages.active.snippets);
  }

  forget(owner: string): void {
    forgetOwner(this.documents, owner);
  }

  /** Begins a generation at the cursor, and takes it as far as earlier ones have been. */
  private resume(
    memory: DocumentMemory,
    request: CompletionRequest,
    onFirstToken?: () => void,
  ): Promise<Begun | undefined> {
    return memory.building.runExclusive(async () => {
      const begun = await this.begin(
        memory.stages.active,
        request,
        request.settings["completion.maxTokens"],
        onFirstToken,
      );
      if (begun) await this.remember(begun.generation, memory);
      return begun;
    });
  }

  private async beginSequel(memory: DocumentMemory): Promise<Begun | undefined> {
    const { last, layout, building } = memory;
    // There the accepted text goes before the suffix, so nothing that follows the suggestion could be used.
    if (!last || layout === "classic") return undefined;
    const { generation, owner } = last.source;
    if (last.sequel?.finished) return undefined;
    const sequel = (last.sequel = generation.sequel(this.parts.contextTokens));
    await building.runExclusive(() => this.remember(sequel, memory));
    return { generation: sequel, owner };
  }

  private async remember(generation: HealedGeneration, memory: DocumentMemory): Promise<void> {
    await generation.recall(memory.generations, this.parts.engine);
    const others = memory.generations.filter((earlier) => !generation.supersedes(earlier));
    memory.generations = [generation, ...others].slice(0, GENERATIONS_REMEMBERED);
  }

  /** Undefined if the prompt leaves no room for output. */
  private async begin(
    stage: Stage,
    request: CompletionRequest,
    maxTokens: number,
    onFirstToken?: () => void,
  ): Promise<Begun | undefined> {
    const { vocabulary } = this.parts.tokenizer;
    const { excerpt, settings, isManual } = request;
    const built = await buildPrompt(stage.prompts, excerpt);
    const room = this.parts.contextTokens - built.tokens.length - built.word.length - EXTRA_PICKS_MAX;
    if (room < 1) return undefined;
    const generation = new HealedGeneration({
      prompt: settings["completion.healWords"]
        ? built
        : { ...built, tokens: [...built.tokens, ...built.word], word: [] },
      vocabulary,
      maxTokens: Math.min(maxTokens, room),
      // Someone who asks wants the best guess, however poor.
      minConfidence: isManual ? 0 : settings["completion.minConfidence"],
      isComplete: (output) => isComplete(output, request, vocabulary.markerTexts),
      isStranded: (output) => isStranded(output, request, vocabulary.markerTexts),
      onFirstToken,
    });
    return { generation, owner: `${stage.owner} at ${built.windowId ?? 0}` };
  }

  /** Each branch has a sequence of its own, which takes the prompt's blocks from the first by sharing. */
  private async explore(
    first: HealedGeneration,
    { owner, settings }: CompletionRequest,
    signal: AbortSignal,
  ): Promise<HealedGeneration[]> {
    const branches = first.branches(settings["completion.alternatives"]);
    await Promise.all(
      branches.map((generation, index) =>
        this.parts.scheduler.run({ generation, owner: `${owner} branch ${index}`, priority: "completion", signal }),
      ),
    );
    return branches.filter(({ finished }) => finished);
  }

  private async checkedMemoryOf(request: CompletionRequest): Promise<DocumentMemory> {
    const memory = this.memoryOf(request);
    if (!(await mayQuoteAll(request, memory.stages.active.snippets))) {
      memory.stages.dropSnippets();
      memory.last = undefined;
      memory.generations = [];
    }
    return memory;
  }

  private memoryOf(request: CompletionRequest): DocumentMemory {
    const key = memoryKeyOf(request, this.parts);
    const memory = this.documents.get(key) ?? {
      layout: layoutOf(request, this.parts),
      stages: new Stages(request.owner, promptsFor(request, this.parts)),
      building: new Mutex(),
      generations: [],
    };
    this.documents.set(key, memory);
    return memory;
  }
}
