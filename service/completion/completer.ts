import { LRUCache } from "lru-cache";
import type { InlineCompletionItem } from "vscode-languageserver-protocol";
import { PilotlightError } from "../protocol/errors";
import type { Declined, Layout } from "../protocol/messages";
import type { Usage } from "../scheduling/generation";
import type { Scheduler } from "../scheduling/scheduler";
import { refine } from "./filters";
import type { Surroundings } from "./filters/filter";
import { EXTRA_PICKS_MAX, HealedGeneration } from "./healed-generation";
import { AnchoredLayout } from "./layouts/anchored";
import { ClassicLayout } from "./layouts/classic";
import { PlainLayout } from "./layouts/plain";
import { infillMarkersOf, type PromptLayout, windowFor } from "./layouts/prompt";
import type { CompletionRequest } from "./request";
import type { Tokenizer } from "./tokenizer";

const DOCUMENTS_REMEMBERED = 256;

export interface Completion {
  items: InlineCompletionItem[];
  layout: Layout;
  usage: Usage;
}

/** Both parts check themselves against the text, so neither needs telling of an edit. */
interface DocumentMemory {
  prompts: PromptLayout;
  lastGeneration?: HealedGeneration;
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
    const { vocabulary } = this.tokenizer;
    const { excerpt, assumed, documentContains } = request;
    const layout = request.layout !== "auto" ? request.layout : infillMarkersOf(vocabulary) ? "anchored" : "plain";
    const memory = this.memoryOf(request, layout);
    const prompt = await memory.prompts.build(excerpt);

    const room = this.contextTokens - prompt.tokens.length - prompt.word.length - EXTRA_PICKS_MAX;
    if (room < 1) {
      const reason = `The text at the cursor needs more than the ${this.contextTokens} tokens of "engine.contextTokens".`;
      return { code: "too-large", reason };
    }

    const around: Surroundings = { ...excerpt, documentContains, markerTexts: vocabulary.markerTexts };
    const generation = new HealedGeneration({
      prompt,
      vocabulary,
      maxTokens: Math.min(request.maxTokens, room),
      isComplete: (output) => refine(output, "open", around).state === "ended",
    });
    if (memory.lastGeneration) generation.recall(memory.lastGeneration);
    memory.lastGeneration = generation;
    const usage = await this.scheduler.run({ generation, owner: request.owner, priority: "completion", signal });
    if (!generation.finished) return undefined;

    const { text, replaces } = refine(generation.output, generation.ending === "limit" ? "cut-off" : "ended", around);
    const { start, end } = assumed.range;
    const range = { start, end: { line: end.line, character: end.character + replaces } };
    return { items: text === "" ? [] : [{ insertText: assumed.text + text, range }], layout, usage };
  }

  private memoryOf({ owner, name }: CompletionRequest, layout: Layout): DocumentMemory {
    const key = JSON.stringify([owner, name, layout]);
    const memory = this.documents.get(key) ?? { prompts: this.createLayout(layout, name) };
    this.documents.set(key, memory);
    return memory;
  }

  private createLayout(layout: Layout, name: CompletionRequest["name"]): PromptLayout {
    const options = { tokenizer: this.tokenizer, size: windowFor(this.contextTokens), name };
    if (layout === "plain") return new PlainLayout(options);
    const markers = infillMarkersOf(this.tokenizer.vocabulary);
    if (markers)
      return layout === "anchored" ? new AnchoredLayout(options, markers) : new ClassicLayout(options, markers);
    throw new PilotlightError("bad-setting", {
      problem: `"completion.layout" is "${layout}", but this model has no fill-in-the-middle markers.`,
      remedy: 'Set it to "auto", or choose a code model from `pilotlight models list`.',
    });
  }
}
