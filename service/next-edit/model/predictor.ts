import type { Backend, Caller, CompletionModel, CompletionWriter, Prompt } from "../../backends/backend";
import { HEALING_TOKENS_MAX } from "../../backends/backend";
import type { Token } from "../../engine/engine";
import type { Usage } from "../../scheduling/generation";
import type { Moment, Offer } from "../offer";
import { changesOf } from "./answer";
import { type Format, formatOf, type Segment } from "./formats";
import type { Diff, Scene, Scenes } from "./scene";

/** How much longer than the window its rewrite may be. */
const ADDED_TOKENS_MAX = 200;
/** A step cannot be interrupted, so the next key's suggestion may have to share the device for this long. */
const PROMPT_STEP_MS = 50;

export interface Prediction {
  offer?: Offer;
  usage: Usage;
  /** The prompt left out the latest keys, and would have them once the burst of typing has ended. */
  isBehind: boolean;
}

export interface Question {
  moment: Moment;
  scenes: Scenes;
  path: string;
  caller: Caller;
  /** Whether the user is still typing, so that only the end of the prompt should change. */
  isInBurst: boolean;
}

/** Asks the next-edit model on behalf of one client, whose prompts continue one sequence. */
export class Predictor {
  private readonly writers = new WeakMap<CompletionModel, CompletionWriter>();
  /** The edit under way, as the last prompt quoted it. */
  private quoted?: { edit: object | undefined; diff: Diff | undefined };
  private hasAsked = false;

  constructor(
    private readonly backend: Backend,
    private readonly owner: string,
  ) {}

  isChosen(caller: Caller): boolean {
    return this.backend.readiness(caller) !== "unset";
  }

  /** Undefined if the model was not asked, or `signal` aborted first. */
  predict(question: Question, signal: AbortSignal): Promise<Prediction | undefined> {
    return this.attempt(this.backend, question, signal).catch((error: unknown) => {
      const fallback = this.backend.fallbackFor(error, question.caller);
      if (!fallback) throw error;
      return this.attempt(fallback, question, signal);
    });
  }

  async forget(): Promise<void> {
    if (this.hasAsked) await this.backend.forget([this.owner]);
  }

  private async attempt(backend: Backend, question: Question, cancel: AbortSignal): Promise<Prediction | undefined> {
    const { moment, scenes, path, caller } = question;
    const live = scenes.at(moment, path);
    using hold = live && (await backend.acquire(caller, cancel));
    if (!live || !hold || cancel.aborted) return undefined;
    const { model } = hold;
    const { format } = formatOf(model.tokenizer.vocabulary);
    const scene = format.quotesLatestEarly ? { ...live, latest: this.latestToQuote(live, question) } : live;
    if (holdsReservedText(scene, format, model)) return undefined;

    const maxTokens = (await model.tokenizer.encode(scene.window)).length + ADDED_TOKENS_MAX;
    const prompt = await fittedPrompt(scene, model, model.contextTokens - maxTokens - HEALING_TOKENS_MAX);
    if (!prompt) return undefined;
    const writer = this.writers.get(model) ?? model.createWriter();
    this.writers.set(model, writer);
    this.hasAsked = true;
    const { owner } = this;
    const written = await writer.write({
      ...{ owner, sequenceName: owner, prompt, maxTokens, minConfidence: 0, alternatives: 0 },
      background: { stepMs: PROMPT_STEP_MS },
      isComplete: (output) => format.isComplete(output),
      signal: AbortSignal.any([cancel, hold.interruption]),
    });
    if (!written) return undefined;

    const { output, ending } = written.best;
    // A server sends the marker that ends an answer as text.
    const marker = model.tokenizer.vocabulary.markerTexts.find((text) => output.includes(text));
    const plain = marker ? output.slice(0, output.indexOf(marker)) : output;
    const rewritten = ending === "natural" || marker ? format.read(plain) : undefined;
    const changes = rewritten === undefined ? undefined : changesOf(rewritten, scene, moment.document.text);
    const offer: Offer | undefined = changes?.length
      ? { source: "model", title: "Suggested edit", changes }
      : undefined;
    return { offer, usage: written.usage, isBehind: JSON.stringify(scene.latest) !== JSON.stringify(live.latest) };
  }

  private latestToQuote({ latest }: Scene, { moment, isInBurst }: Question): Diff | undefined {
    const edit = moment.edits.at(-1)?.before;
    // With no `latest`, the edit has touched a credential since it was quoted.
    if (!isInBurst || !latest || !this.quoted || this.quoted.edit !== edit) this.quoted = { edit, diff: latest };
    return this.quoted.diff;
  }
}

/** The model would stop at a marker that it was copying, and its answer would then drop the rest. */
function holdsReservedText(scene: Scene, { reserved }: Format, { tokenizer }: CompletionModel): boolean {
  const { above, window, below, original } = scene;
  return (
    tokenizer.vocabulary.markerTexts.some((marker) => window.includes(marker)) ||
    reserved?.test(above + window + below + original) === true
  );
}

/** Where the whole scene is too long, the window and the latest edit may still fit. */
async function fittedPrompt(scene: Scene, model: CompletionModel, tokensMax: number): Promise<Prompt | undefined> {
  for (const each of [scene, { ...scene, context: "", earlier: [], above: "", below: "" }]) {
    const prompt = await promptOf(each, model);
    if (prompt.tokens.length <= tokensMax) return prompt;
  }
  return undefined;
}

async function promptOf(scene: Scene, { tokenizer }: CompletionModel): Promise<Prompt> {
  const { format, markers } = formatOf(tokenizer.vocabulary);
  const encode = async (segment: Segment): Promise<Token[]> =>
    typeof segment === "string" ? tokenizer.encode(segment) : [markers.get(segment.marker) ?? 0];
  const { start } = tokenizer.vocabulary.roles;
  const runs = await Promise.all(format.prompt(scene).map(encode));
  // Both families have dense state, which can be cut back anywhere and so needs no branch points.
  return {
    tokens: [...(format.hasStart && start !== undefined ? [start] : []), ...runs.flat()],
    word: [],
    branchPoints: [],
  };
}
