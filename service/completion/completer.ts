import { LRUCache } from "lru-cache";
import type { InlineCompletionItem } from "vscode-languageserver-protocol";
import type { CompletionReport, Declined, Layout, PromptRecord } from "../protocol/completion";
import type { Usage } from "../scheduling/generation";
import type { Scheduler } from "../scheduling/scheduler";
import { chooseSnippets } from "./context/choice";
import { outsideWindow, rank, type Source } from "./context/ranking";
import { isOnlyIndentation, refine } from "./filters";
import { type Draft, isBlank } from "./filters/filter";
import { EXTRA_PICKS_MAX, HealedGeneration } from "./healed-generation";
import { createLayout, layoutFor } from "./layouts";
import { snippetTokensFor, windowFor } from "./layouts/prompt";
import { readBack } from "./prompt-record";
import type { CompletionRequest } from "./request";
import { Shown, type Suggestion } from "./shown";
import { type Stage, Stages } from "./stages";
import type { Tokenizer } from "./tokenizer";

const DOCUMENTS_REMEMBERED = 256;
/** A shorter remnant of a doubtful suggestion saves no key. */
const REMNANT_CHARACTERS_MIN = 2;

export interface Completion extends Pick<CompletionReport, "layout" | "typedThrough" | "withheld"> {
  items: InlineCompletionItem[];
  usage: Usage;
  /** Absent if the model was not asked. */
  record?: () => PromptRecord;
}

/** Every part checks itself against the text, so none needs telling of an edit. */
interface DocumentMemory {
  layout: Layout;
  stages: Stages;
  lastGeneration?: HealedGeneration;
  last?: { shown: Shown; settings: string };
}

/** Turns requests into suggestions on one model. */
export class Completer {
  private readonly documents = new LRUCache<string, DocumentMemory>({ max: DOCUMENTS_REMEMBERED });

  constructor(
    private readonly tokenizer: Tokenizer,
    private readonly scheduler: Pick<Scheduler, "run">,
    private readonly contextTokens: number,
  ) {}

  /** Resolves to undefined if `signal` cancels it first. */
  async complete(request: CompletionRequest, signal: AbortSignal): Promise<Completion | Declined | undefined> {
    if (signal.aborted) return undefined;
    const memory = await this.checkedMemoryOf(request);
    const { layout, last } = memory;
    const settings = JSON.stringify(request.settings);
    const rest = !request.isManual && last?.settings === settings && last.shown.restAt(request.excerpt);
    if (rest) {
      const promptTokensReused = memory.lastGeneration?.promptLength ?? 0;
      const usage = { promptTokensComputed: 0, promptTokensReused, tokensGenerated: 0 };
      return { items: [itemOf(rest, request)], layout, usage, typedThrough: true };
    }

    const begun = await this.begin(memory.stages.active, request, request.settings["completion.maxTokens"]);
    if (!begun) {
      const reason = `The text at the cursor needs more than the ${this.contextTokens} tokens of "engine.contextTokens".`;
      return { code: "too-large", reason };
    }
    const { generation } = begun;
    if (memory.lastGeneration) generation.recall(memory.lastGeneration);
    memory.lastGeneration = generation;
    const usage = await this.scheduler.run({ ...begun, priority: "completion", signal });
    if (!generation.finished) return undefined;

    const alternatives = request.isManual ? await this.explore(generation, request, signal) : [];
    const suggestions = [generation, ...alternatives].flatMap((each) => this.suggestionOf(each, request) ?? []);
    const distinct = [...new Map(suggestions.map((each) => [each.text, each])).values()];
    memory.last = distinct[0] && { shown: new Shown(request.excerpt, distinct[0]), settings };
    return {
      items: distinct.map((each) => itemOf(each, request)),
      layout,
      usage,
      withheld: distinct.length > 0 ? undefined : reasonWithheld(generation),
      record: () => ({
        path: request.name.path,
        layout,
        ...readBack(generation, usage.promptTokensReused, this.tokenizer.vocabulary),
      }),
    };
  }

  /** Computes the prompt with better snippets, if `sources` have any, in a second sequence. Returns the paths then in use. */
  async refreshContext(
    request: CompletionRequest,
    sources: readonly Source[],
    { signal, isAwaited }: { signal: AbortSignal; isAwaited: boolean },
  ): Promise<string[]> {
    const { stages, layout } = await this.checkedMemoryOf(request);
    const budget = Math.min(request.settings["completion.projectTokens"], snippetTokensFor(this.contextTokens));
    const countTokens = async (text: string): Promise<number> => (await this.tokenizer.encode(text)).length;
    const window = { ...windowFor(this.contextTokens), ...(layout === "plain" && { suffixTokens: 0 }) };
    const ranked = rank(outsideWindow(sources, request.excerpt, window), request.excerpt);
    const stage = stages.prepare(await chooseSnippets(stages.intended, ranked, budget, countTokens));
    const begun = stage && (await this.begin(stage, request, 1));
    if (begun) {
      await this.scheduler.run({ ...begun, priority: "prefetch", isAwaited, signal });
      if (begun.generation.finished && !signal.aborted) stages.promote(stage);
    }
    return [...new Set(stages.active.snippets.map(({ path }) => path))];
  }

  /** Undefined if the prompt leaves no room for output. */
  private async begin(
    stage: Stage,
    request: CompletionRequest,
    maxTokens: number,
  ): Promise<{ generation: HealedGeneration; owner: string } | undefined> {
    const { excerpt, settings, isManual } = request;
    const built = await stage.prompts.build(isOnlyIndentation(excerpt) ? { ...excerpt, before: "" } : excerpt);
    const room = this.contextTokens - built.tokens.length - built.word.length - EXTRA_PICKS_MAX;
    if (room < 1) return undefined;
    const generation = new HealedGeneration({
      prompt: settings["completion.healWords"]
        ? built
        : { ...built, tokens: [...built.tokens, ...built.word], word: [] },
      vocabulary: this.tokenizer.vocabulary,
      maxTokens: Math.min(maxTokens, room),
      // Someone who asks wants the best guess, however poor.
      minConfidence: isManual ? 0 : settings["completion.minConfidence"],
      isComplete: (output) => this.refine(output, "open", request).state === "ended",
    });
    return { generation, owner: `${stage.owner} at ${built.site ?? 0}` };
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
        this.scheduler.run({ generation, owner: `${owner} branch ${index}`, priority: "completion", signal }),
      ),
    );
    return branches.filter(({ finished }) => finished);
  }

  private suggestionOf({ output, ending }: HealedGeneration, request: CompletionRequest): Suggestion | undefined {
    const draft = this.refine(output, ending === "natural" ? "ended" : "cut-off", request);
    return draft.text.trim().length >= (ending === "doubt" ? REMNANT_CHARACTERS_MIN : 1) ? draft : undefined;
  }

  private refine(output: string, state: Draft["state"], request: CompletionRequest): Draft {
    const { excerpt, syntax, formatting, documentContains } = request;
    const { markerTexts } = this.tokenizer.vocabulary;
    return refine(output, state, { ...excerpt, syntax, formatting, documentContains, markerTexts });
  }

  /** A quoted file may have become secret or ignored since the last key. */
  private async checkedMemoryOf(request: CompletionRequest): Promise<DocumentMemory> {
    const memory = this.memoryOf(request);
    const quoted = [...new Set(memory.stages.active.snippets.map(({ uri }) => uri))];
    if ((await Promise.all(quoted.map((uri) => request.mayQuote(uri, request.settings)))).includes(false)) {
      memory.stages.dropSnippets();
      memory.last = undefined;
    }
    return memory;
  }

  private memoryOf({ owner, name, workspace, syntax, settings }: CompletionRequest): DocumentMemory {
    const { tokenizer } = this;
    const layout = layoutFor(settings["completion.layout"], tokenizer.vocabulary);
    const key = JSON.stringify([owner, name, layout, workspace, settings["completion.projectTokens"]]);
    const options = { tokenizer, size: windowFor(this.contextTokens), name, lineComment: syntax.language.lineComment };
    const memory = this.documents.get(key) ?? {
      layout,
      stages: new Stages(owner, (snippets) => createLayout(layout, { ...options, snippets })),
    };
    this.documents.set(key, memory);
    return memory;
  }
}

function itemOf({ text, replaces, stepsOut }: Suggestion, { assumed }: CompletionRequest): InlineCompletionItem {
  const { start, end } = assumed.range;
  return {
    insertText: stepsOut ? text : assumed.text + text,
    range: {
      start: stepsOut ? { line: start.line, character: 0 } : start,
      end: { line: end.line, character: end.character + replaces },
    },
  };
}

function reasonWithheld({ ending, output }: HealedGeneration): Completion["withheld"] {
  if (ending === "doubt") return "unsure";
  return isBlank(output) ? "nothing-to-add" : "does-not-fit";
}
