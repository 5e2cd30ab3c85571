import { Mutex } from "async-mutex";
import type { InlineCompletionItem } from "vscode-languageserver-protocol";
import { PilotlightError } from "../base/errors";
import type { Completion } from "../completion/completer";
import { type CompletionRequest, prepareRequest } from "../completion/request";
import { HOLDS_KEY } from "../privacy/policy";
import type { Declined } from "../protocol/completion";
import type { Effort, Infilled, InfillParams } from "../protocol/serving";
import type { Settings } from "../protocol/settings";
import { languageOf } from "../syntax/languages";
import type { ClientNumber } from "../workspace/client-numbers";
import { Document } from "../workspace/document";
import type { ServingFeature } from "./feature";
import { LineNumbers } from "./line-numbers";
import { Quotes } from "./quotes";

/** The client names neither its file nor its project. The model is told what llama-server would tell it. */
const NAME = { repository: "myproject", path: "filename" };
const URI_OF_WINDOW = "infill:window";
const NO_EFFORT: Effort = { promptTokens: 0, cachedTokens: 0, tokensGenerated: 0, promptMs: 0, writingMs: 0 };

/** Answers llama-server's `/infill` as if its windows were one open document, so that each key reuses the last one's prompt. */
export class Infiller implements Disposable {
  private readonly client: ClientNumber;
  private readonly lineNumbers = new LineNumbers();
  private readonly quotes = new Quotes();
  /** The requests share one document's memory. */
  private readonly turns = new Mutex();
  private last?: InfillParams;
  private preparing?: AbortController;

  constructor(private readonly feature: ServingFeature) {
    this.client = feature.clientNumbers.take();
  }

  /** Undefined if `signal` aborts first. */
  infill(params: InfillParams, signal: AbortSignal): Promise<Infilled | undefined> {
    this.preparing?.abort();
    if (params.maxTokens !== 0) return this.turns.runExclusive(() => this.suggest(params, signal));
    const overtaken = (this.preparing = new AbortController()).signal;
    return this.turns.runExclusive(() => this.prepare(params, AbortSignal.any([signal, overtaken])));
  }

  [Symbol.dispose](): void {
    this.client[Symbol.dispose]();
  }

  private async suggest(params: InfillParams, signal: AbortSignal): Promise<Infilled | undefined> {
    const { completer, clock } = this.feature;
    const startMs = clock.nowMs();
    const request = await this.requestOf((this.last = params));
    if ("reason" in request) return declinedBy(request);
    const outcome = await completer.complete(request, signal);
    if (!outcome) return undefined;
    if ("reason" in outcome) return declinedBy(outcome);
    const [item] = outcome.items;
    return {
      text: item ? insertionOf(item, request) : "",
      quotesLeftOut: params.quoted.length - (request.snippets?.length ?? 0),
      effort: effortOf(outcome, startMs, clock.nowMs()),
    };
  }

  /**
   * In a pause, llama.vim sends its new quotes with no text of its own. They are computed with the text that it sent
   * last, where its next key most likely is. That wakes no model.
   */
  private async prepare(params: InfillParams, signal: AbortSignal): Promise<Infilled> {
    const place = params.prefix + params.suffix === "" ? (this.last ?? params) : params;
    const request = await this.requestOf({
      ...place,
      model: params.model,
      quoted: params.quoted,
      folders: params.folders,
      writingMs: undefined,
    });
    if (!("reason" in request)) await this.feature.completer.prefetch(request, signal);
    return { text: "", effort: NO_EFFORT };
  }

  private async requestOf(params: InfillParams): Promise<CompletionRequest | Declined> {
    const { parsers, currentSettings } = this.feature;
    const shared = currentSettings();
    const document = Document.create(URI_OF_WINDOW, "", params.prefix + params.suffix);
    const above = Document.create(URI_OF_WINDOW, "", params.prefix).text;
    const place = {
      client: this.client.value,
      document,
      position: document.positionAt(above.length),
      name: NAME,
      exclusion: document.holdsPrivateKey ? HOLDS_KEY : undefined,
      mayQuote: () => Promise.resolve(true),
      syntax: await parsers.syntaxOf(languageOf(document)),
      // The client decides when to ask, and wants the model's best guess.
      isManual: true,
    };
    const request = prepareRequest(place, { settings: settingsFor(params, shared) });
    if ("reason" in request) return request;

    const { linesAbove } = request.excerpt;
    const line = this.lineNumbers.follow(linesAbove) + linesAbove.length;
    return {
      ...request,
      excerpt: { ...request.excerpt, line },
      snippets: await this.quotes.snippetsOf(params, shared),
      isLongEnough: this.timeLimitOf(params),
    };
  }

  private timeLimitOf({ writingMs }: InfillParams): CompletionRequest["isLongEnough"] {
    if (writingMs === undefined) return undefined;
    const { clock } = this.feature;
    let firstMs: number | undefined;
    return (output) => clock.nowMs() - (firstMs ??= clock.nowMs()) > writingMs && /\S.*\n$/.test(output);
  }
}

/** Whether and where to suggest is the client's business. How long a suggestion may be is the user's too. */
function settingsFor({ model, maxTokens }: InfillParams, shared: Settings): Settings {
  return {
    ...shared,
    "completion.model": model,
    "completion.enabled": true,
    "completion.disabledLanguages": [],
    "completion.disabledFiles": [],
    "completion.alternatives": 0,
    "completion.maxTokens": Math.min(maxTokens || Infinity, shared["completion.maxTokens"]),
  };
}

/** An editor's suggestion may replace the indentation, or the closers after the cursor. This client can only insert. */
function insertionOf({ insertText, range }: InlineCompletionItem, { excerpt, point }: CompletionRequest): string {
  const { character } = excerpt.position;
  if (typeof insertText !== "string" || !range || range.start.character < character) return "";
  const { after } = excerpt;
  const line = insertText + after.slice(range.end.character - character);
  if (line.endsWith(after)) return line.slice(0, line.length - after.length);
  const shared = point.read(insertText).outerClosers.find(({ text }) => after.trimStart().startsWith(text));
  const inside = insertText.slice(0, shared?.from ?? 0);
  return point.judge({ text: inside, replaces: 0 }) === "sound" ? inside : "";
}

function declinedBy({ code, reason }: Declined): Infilled {
  if (code === "lent") throw new PilotlightError("lent", { problem: reason, remedy: "Ask again later." });
  return { text: "", declined: reason, effort: NO_EFFORT };
}

function effortOf({ usage, firstTokenAtMs }: Completion, startMs: number, endMs: number): Effort {
  const { promptTokensComputed, promptTokensReused: cachedTokens, tokensGenerated } = usage;
  const firstMs = firstTokenAtMs ?? endMs;
  const promptTokens = promptTokensComputed + cachedTokens;
  return { promptTokens, cachedTokens, tokensGenerated, promptMs: firstMs - startMs, writingMs: endMs - firstMs };
}
