import { isDeepStrictEqual } from "node:util";
import { InlineCompletionTriggerKind, type Position } from "vscode-languageserver-protocol";
import type { Caller } from "../backends/backend";
import type { Clock } from "../base/clock";
import { disposeAll } from "../cache/shared";
import type { CompletionAnswer, Declined, PromptRecord } from "../protocol/completion";
import type { ParsedParams } from "../protocol/schemas";
import type { Client } from "../workspace/client";
import type { Document } from "../workspace/document";
import { answerOf } from "./answer";
import type { Completer } from "./completer";
import { reasonAgainstAll, reasonAgainstDocument } from "./declining";
import { type Cursor, Places, type PlacesOptions } from "./places";
import type { Prefetcher } from "./prefetcher";
import { prepareRequest } from "./request";

/** Longer than the gaps inside a burst of typing. */
const PAUSE_MS = 1500;
/** Longer than most gaps between the keys of a word, so that those wait for no step of work that they do not need. */
const LULL_MS = 200;
/** Longer than the gap between the repeats of a held arrow key. No request ever waits for it. */
const CURSOR_REST_MS = 60;
/** Without a reason, each abort would build an exception and its stack. */
const OVERTAKEN = "overtaken";

/** What all clients' sessions share. */
export interface CompletionFeature extends PlacesOptions {
  completer: Completer;
  prefetcher: Prefetcher;
  clock: Clock;
}

/** One client's suggestions over time. A newer request or an edit overtakes whatever was under way, and pauses are put to use. */
export class CompletionSession implements Disposable {
  private readonly places: Places;
  private asking?: { uri: string; cancel: AbortController };
  private answering?: Promise<CompletionAnswer>;
  private lesserWork?: AbortController;
  private pause?: { uri: string; timers: Disposable[]; cancel: AbortController };
  /** Where the last request or move was. */
  private last?: { cursor: Cursor; document?: Document };
  /** Set from an edit until the move or request that follows it. */
  private editedUri?: string;
  /** While the editor's own list is open, a request is for its selected item, which only the request names. */
  private isListOpen = false;
  private readLastPrompt?: () => PromptRecord;

  constructor(
    private readonly feature: CompletionFeature,
    private readonly client: Client,
  ) {
    this.places = new Places(feature, client);
    client.documents.events.on("changed", (uri, editedLine) => {
      if (this.asking?.uri === uri) this.asking.cancel.abort(OVERTAKEN);
      if (this.pause?.uri === uri) this.endPause();
      if (editedLine !== undefined) this.editedUri = uri;
      else if (this.last?.cursor.uri === uri) this.last = undefined;
    });
  }

  get lastPrompt(): PromptRecord | undefined {
    return this.readLastPrompt?.();
  }

  /** Answers with no items as soon as it is cancelled or overtaken, even while a model loads. */
  async complete(
    params: ParsedParams<"textDocument/inlineCompletion">,
    cancelled: AbortSignal,
  ): Promise<CompletionAnswer> {
    const cursor = { uri: params.textDocument.uri, position: params.position };
    const cancel = this.beginAsking(cursor);
    if (cancelled.aborted) return { items: [] };
    cancelled.addEventListener("abort", () => cancel.abort(OVERTAKEN));
    const overtaken = new Promise<CompletionAnswer>((resolve) => {
      cancel.signal.addEventListener("abort", () => resolve({ items: [] }));
    });
    this.lesserWork?.abort(OVERTAKEN);
    this.lesserWork = undefined;
    return (this.answering = Promise.race([overtaken, this.answer(cursor, params, cancel.signal)]));
  }

  /** For work that must not delay a suggestion. It resolves once none is awaited, to a signal that aborts with the next request. */
  async afterRequests(): Promise<AbortSignal> {
    for (let awaited; awaited !== this.answering;) await (awaited = this.answering)?.catch(() => undefined);
    return (this.lesserWork ??= new AbortController()).signal;
  }

  /** The cursor has moved, or the window has got the focus. */
  async anticipate({
    uri,
    position,
    selectionEnd,
  }: {
    uri?: string;
    position?: Position;
    selectionEnd?: Position;
  }): Promise<void> {
    const { prefetcher } = this.feature;
    const document = uri === undefined ? undefined : this.client.documents.get(uri);
    if (uri === undefined || !document) return prefetcher.wake(undefined, this.client.caller());

    const cursor = { uri, position: position ?? { line: 0, character: 0 }, selectionEnd };
    const isKnown =
      this.last?.document === document &&
      isDeepStrictEqual([this.last.cursor.position, this.last.cursor.selectionEnd], [position, selectionEnd]);
    // An editor waits a little after a key before it asks. The suggestion can be under way by then.
    const prefetchMs = this.editedUri !== uri ? CURSOR_REST_MS : this.isListOpen ? undefined : 0;
    const beginsPause = position !== undefined && !(isKnown && prefetcher.isAwake(this.client.caller(uri)));
    if (beginsPause) {
      this.moveTo(cursor);
      this.places.project.note("viewed", uri, position.line);
    }
    await prefetcher.wake(await this.places.at(cursor), this.client.caller(uri));
    const isStillThere = this.last?.cursor === cursor && this.client.documents.get(uri) === document;
    if (isStillThere) this.beginPause(cursor, prefetchMs);
  }

  /** Does at once what a pause does for the project context. */
  refreshContextNow(cursor: Cursor): Promise<string[]> {
    return this.refreshContext(cursor, { signal: this.beginAsking(cursor).signal, isAwaited: true });
  }

  /** What rules out suggestions anywhere in an open document, or without one, in all of them. */
  async reasonAgainst(uri: string | undefined): Promise<Declined | undefined> {
    const { settings } = this.client.caller(uri);
    const document = uri === undefined ? undefined : this.client.documents.get(uri);
    // A new policy, since the one that keys use may not yet have seen an ignore file that was just saved.
    const exclusion = document && (await this.client.createPolicy().exclusionOf(document, settings));
    return (document && reasonAgainstDocument({ document, exclusion }, settings)) ?? reasonAgainstAll(settings);
  }

  [Symbol.dispose](): void {
    this.asking?.cancel.abort(OVERTAKEN);
    this.last = undefined;
    this.endPause();
    this.places[Symbol.dispose]();
  }

  private async answer(
    cursor: Cursor,
    { context, formatting }: ParsedParams<"textDocument/inlineCompletion">,
    signal: AbortSignal,
  ): Promise<CompletionAnswer> {
    const { completer, clock } = this.feature;
    const selected = context?.selectedCompletionInfo;
    const isManual = context?.triggerKind === InlineCompletionTriggerKind.Invoked;
    this.isListOpen = selected !== undefined;
    const place = await this.places.at(cursor);

    const startMs = clock.nowMs();
    const caller = this.client.caller(cursor.uri);
    const request = prepareRequest({ ...place, isManual, selected, formatting }, caller);
    const outcome = "reason" in request ? request : await completer.complete(request, signal);

    if (outcome && "items" in outcome) {
      this.readLastPrompt = outcome.record ?? this.readLastPrompt;
      const isShowing = outcome.items.length > 0 && !selected;
      if (!signal.aborted) this.beginPause(cursor, isShowing ? 0 : undefined);
    }
    return answerOf(outcome, startMs, clock.nowMs());
  }

  private moveTo(cursor: Cursor): void {
    this.endPause();
    this.last = { cursor, document: this.client.documents.get(cursor.uri) };
    this.editedUri = undefined;
  }

  private beginAsking(cursor: Cursor): AbortController {
    this.asking?.cancel.abort(OVERTAKEN);
    this.moveTo(cursor);
    this.asking = { uri: cursor.uri, cancel: new AbortController() };
    return this.asking.cancel;
  }

  /** Uses the time until the next key or move. Without `prefetchMs`, it leaves out the next key's own prefetch. */
  private beginPause(cursor: Cursor, prefetchMs: number | undefined): void {
    this.endPause();
    const { prefetcher, clock } = this.feature;
    const cancel = new AbortController();
    const { signal } = cancel;
    const timers: Disposable[] = [];
    // One thing at a time, in the order in which they fall due, which is that of their worth.
    let queue: Promise<unknown> = Promise.resolve();
    const after = (delayMs: number, work: () => Promise<unknown>): void => {
      // The next key will report whatever is wrong.
      const enqueue = (): void =>
        void (queue = queue.then(() => (signal.aborted ? undefined : work())).catch(() => undefined));
      timers.push(clock.after(delayMs, enqueue));
    };
    const caller = (): Caller => this.client.caller(cursor.uri);
    if (prefetchMs !== undefined)
      after(prefetchMs, async () => prefetcher.prefetch(await this.places.at(cursor), caller(), signal));
    after(LULL_MS, async () => prefetcher.prefetchFurther(await this.places.at(cursor), caller(), signal));
    // Selected text is as often read or copied as replaced, which is too little reason to change the context.
    if (!cursor.selectionEnd) after(PAUSE_MS, () => this.refreshContext(cursor, { signal, isAwaited: false }));
    this.pause = { uri: cursor.uri, timers, cancel };
  }

  private endPause(): void {
    disposeAll(this.pause?.timers ?? []);
    this.pause?.cancel.abort(OVERTAKEN);
    this.pause = undefined;
  }

  private async refreshContext(
    cursor: Cursor,
    options: { signal: AbortSignal; isAwaited: boolean },
  ): Promise<string[]> {
    const place = { ...(await this.places.at(cursor)), isManual: true };
    const caller = this.client.caller(cursor.uri);
    return this.feature.prefetcher.refreshContext(place, caller, options, async (request) => {
      const definitions = await this.client.findDefinitions(cursor.uri, cursor.position);
      return this.places.project.filesFor(place.cells ? undefined : place.document, request, definitions);
    });
  }
}
