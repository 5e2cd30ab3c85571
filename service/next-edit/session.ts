import { randomUUID } from "node:crypto";
import { setImmediate } from "node:timers/promises";
import { LRUCache } from "lru-cache";
import { URI } from "vscode-uri";
import type { Backend } from "../backends/backend";
import { type Clock, pause } from "../base/clock";
import { hasCode } from "../base/errors";
import { disposeAll } from "../cache/shared";
import { reasonAgainstAll, reasonAgainstDocument } from "../completion/declining";
import type { CompletionSession } from "../completion/session";
import type { Policy } from "../privacy/policy";
import { EDIT_ACCEPTED } from "../protocol/limits";
import type { InlineEdit, NextEditAnswer } from "../protocol/next-edit";
import type { ParsedParams } from "../protocol/schemas";
import { languageOf } from "../syntax/languages";
import { nestingAbove } from "../syntax/nesting-above";
import type { Parsers } from "../syntax/parsers";
import { leastDepthIn } from "../syntax/shallow-lines";
import type { Client } from "../workspace/client";
import type { Document } from "../workspace/document";
import type { Revision } from "../workspace/documents";
import { changedText, extentOf } from "./changes";
import { DocumentOffers } from "./document-offers";
import { type Prediction, Predictor } from "./model/predictor";
import type { Moment, Offer, Offers } from "./offer";
import { offerOf } from "./quick-fixes";

const DOCUMENTS_REMEMBERED = 16;
/** The model waits this long after a key, which is longer than most gaps within a word. */
const MODEL_PAUSE_MS = 300;
/** A burst of typing has ended after this long. */
const BURST_END_MS = 1500;
/** A search lets other messages through this often, and gives up after this many turns. */
const TURN = { ms: 4, countMax: 100 };
/** After a document's first key, when its suggestion has gone out. */
const PREPARE_MS = 50;
const LEXED_LINES = { perTurn: 200, max: 20_000 };
const OVERTAKEN = "overtaken";

/** What all clients' sessions share. */
export interface NextEditFeature {
  backend: Backend;
  parsers: Parsers;
  clock: Clock;
}

type Request = ParsedParams<"textDocument/copilotInlineEdit">;
type Found = Partial<Pick<Prediction, "offer" | "usage">>;

/** One client's next edits. An edit or a newer request overtakes whatever was under way. */
export class NextEditSession implements Disposable {
  private readonly remembered = new LRUCache<string, DocumentOffers>({ max: DOCUMENTS_REMEMBERED });
  private readonly policy: Policy;
  private readonly predictor: Predictor;
  private asking?: AbortController;
  private readonly preparing = new Map<string, Disposable>();
  private lastKeyMs = -Infinity;

  constructor(
    private readonly feature: NextEditFeature,
    private readonly client: Client,
    private readonly completion: Pick<CompletionSession, "afterRequests">,
  ) {
    this.policy = client.createPolicy();
    this.predictor = new Predictor(feature.backend, `next edit ${randomUUID()}`);
    client.documents.events.on("changed", (uri, _, revisions) => this.noteChange(uri, revisions));
  }

  async next(request: Request, cancelled: AbortSignal): Promise<NextEditAnswer> {
    const { documents } = this.client;
    const { uri, version = documents.versionOf(uri) } = request.textDocument;
    const document = documents.require(uri);
    this.asking?.abort(OVERTAKEN);
    const signal = AbortSignal.any([cancelled, (this.asking = new AbortController()).signal]);
    if (version !== (documents.versionOf(uri) ?? version)) return { edits: [] };

    // A model's load cannot be cancelled, and the answer need not wait for it.
    const overtaken = new Promise<Found>((resolve) => signal.addEventListener("abort", () => resolve({})));
    const { offer, usage: report } = await Promise.race([overtaken, this.find(request, document, signal)]);
    // The one guarantee: an offer goes out only for the very text that it was worked out on.
    const id =
      offer && !signal.aborted && documents.get(uri) === document && this.remembered.get(uri)?.noteOffered(offer);
    return { edits: offer && id ? [inlineEditOf(offer, id, document, { uri, version: version ?? null })] : [], report };
  }

  dismiss(id: string): void {
    for (const offers of this.remembered.values()) offers.dismiss(id);
  }

  noteAccepted(id: string): void {
    for (const offers of this.remembered.values()) offers.noteAccepted(id);
  }

  noteReferences({
    textDocument: { uri, version },
    declaration,
    references,
  }: ParsedParams<"pilotlight/references">): void {
    const { documents } = this.client;
    const document = documents.get(uri);
    if (!document || version !== documents.versionOf(uri)) return;
    const uses = references.map((position) => document.offsetAt(position));
    this.offersFor(uri).renames.noteReferences(document.text, { declaration: document.offsetAt(declaration), uses });
  }

  [Symbol.dispose](): void {
    this.asking?.abort(OVERTAKEN);
    disposeAll([...this.preparing.values()]);
    this.predictor.forget().catch(() => undefined);
  }

  /** This runs for each key, so it only takes note. */
  private noteChange(uri: string, revisions: Revision[] | undefined): void {
    const { clock } = this.feature;
    this.asking?.abort(OVERTAKEN);
    const mayKeep = ({ holdsPrivateKey, isTooLarge }: Document): boolean => !holdsPrivateKey && !isTooLarge;
    if (!revisions?.every(({ before, after }) => mayKeep(before) && mayKeep(after))) return this.forget(uri);
    this.offersFor(uri).noteChange(revisions);
    this.lastKeyMs = clock.nowMs();
    if (this.preparing.has(uri)) return;
    const prepare = (): void => {
      this.preparing.delete(uri);
      // With broken settings nothing is known to be allowed. The next request will report them.
      this.prepare(uri).catch(() => this.forget(uri));
    };
    this.preparing.set(uri, clock.after(PREPARE_MS, prepare));
  }

  private offersFor(uri: string): DocumentOffers {
    const offers = this.remembered.get(uri) ?? new DocumentOffers();
    this.remembered.set(uri, offers);
    return offers;
  }

  private forget(uri: string): void {
    this.remembered.delete(uri);
  }

  /** Drops the history of a file that gets no offers. For the others it does what would delay their first. */
  private async prepare(uri: string): Promise<void> {
    const document = this.client.documents.get(uri);
    const offers = document && (await this.isAllowed(uri, document)) ? this.remembered.get(uri) : undefined;
    offers?.catchUp();
    if (!document || !offers || offers.isPrepared) return;
    offers.isPrepared = true;
    leastDepthIn(document.text);
    const { language } = await this.feature.parsers.syntaxOf(languageOf(document));
    for (let line = 0; line < Math.min(document.text.lines, LEXED_LINES.max); line += LEXED_LINES.perTurn) {
      nestingAbove(document.text, line, language.notation);
      await setImmediate();
    }
  }

  private async isAllowed(uri: string, document: Document): Promise<boolean> {
    const { settings } = this.client.caller(uri);
    const exclusion = await this.policy.exclusionOf(document, settings);
    const declined = reasonAgainstDocument({ document, exclusion }, settings) ?? reasonAgainstAll(settings);
    const isAllowed = settings["nextEdit.enabled"] && !declined;
    if (!isAllowed) this.forget(uri);
    return isAllowed;
  }

  private async find(request: Request, document: Document, signal: AbortSignal): Promise<Found> {
    const { textDocument, position, quickFixes = [], withoutModel } = request;
    const offers = this.remembered.get(textDocument.uri);
    if (!offers?.isPrompted) return {};
    const { edits } = offers;
    if (!(await this.isAllowed(textDocument.uri, document))) return {};
    const syntax = await this.feature.parsers.syntaxOf(languageOf(document));
    const moment: Moment = { document, syntax, edits, cursor: document.offsetAt(position) };

    const fixes = quickFixes.flatMap((fix) => offerOf(fix, document) ?? []);
    const offer = await this.firstAllowed(offers.withoutModel(moment, fixes), offers, moment, signal);
    return offer || withoutModel ? { offer } : this.askModel(textDocument.uri, offers, moment, signal);
  }

  private async firstAllowed(
    search: Offers,
    offers: DocumentOffers,
    moment: Moment,
    signal: AbortSignal,
  ): Promise<Offer | undefined> {
    const { clock } = this.feature;
    let turns = 0;
    let turnEndMs = clock.nowMs() + TURN.ms;
    for (const offer of search) {
      if (offer && offers.allows(offer, moment)) return offer;
      if (clock.nowMs() < turnEndMs) continue;
      await setImmediate();
      if (signal.aborted || ++turns === TURN.countMax) break;
      turnEndMs = clock.nowMs() + TURN.ms;
    }
    return undefined;
  }

  private async askModel(uri: string, offers: DocumentOffers, moment: Moment, signal: AbortSignal): Promise<Found> {
    const { clock } = this.feature;
    const { path } = this.client.folders.locate(URI.parse(moment.document.uri)).name;
    const askAfter = async (pauseMs: number): Promise<Prediction | undefined> => {
      await pause(clock, Math.max(0, this.lastKeyMs + pauseMs - clock.nowMs()), signal);
      // What it has computed stays cached, so giving way to a suggestion costs little.
      while (!signal.aborted) {
        const displaced = await this.completion.afterRequests();
        // The pause may have outlasted the settings that allowed it.
        if (!(await this.isAllowed(uri, moment.document))) break;
        const isInBurst = clock.nowMs() < this.lastKeyMs + BURST_END_MS && pauseMs < BURST_END_MS;
        const question = { moment, path, isInBurst, scenes: offers.scenes, caller: this.client.caller(uri) };
        const prediction = await this.predictor.predict(question, AbortSignal.any([signal, displaced]));
        if (prediction ?? !displaced.aborted)
          return prediction?.offer && !offers.allows(prediction.offer, moment)
            ? { ...prediction, offer: undefined }
            : prediction;
      }
      return undefined;
    };

    if (!this.predictor.isChosen(this.client.caller(uri))) return {};
    try {
      const first = await askAfter(MODEL_PAUSE_MS);
      return (first?.isBehind && !first.offer ? await askAfter(BURST_END_MS) : first) ?? {};
    } catch (error) {
      if (hasCode(error, "lent")) return {};
      throw error;
    }
  }
}

function inlineEditOf(
  { source, title, changes }: Offer,
  id: string,
  document: Document,
  textDocument: InlineEdit["textDocument"],
): InlineEdit {
  const written = (text: string): string => text.replaceAll("\n", document.lineEnding);
  return {
    textDocument,
    range: document.rangeOf(extentOf(changes)),
    text: written(changedText(document.text, changes)),
    command: { title, command: EDIT_ACCEPTED, arguments: [id] },
    id,
    source,
    changes: changes.map((change) => ({ range: document.rangeOf(change), newText: written(change.insert) })),
  };
}
