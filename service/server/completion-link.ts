import { isDeepStrictEqual } from "node:util";
import {
  type CancellationToken,
  type InlineCompletionContext,
  InlineCompletionTriggerKind,
  type MessageConnection,
  Position,
  Range,
  type TextDocumentPositionParams,
} from "vscode-languageserver-protocol";
import { URI } from "vscode-uri";
import { disposeAll } from "../cache/shared";
import { reasonAgainstAll, reasonAgainstDocument } from "../completion/declining";
import type { Document } from "../completion/document";
import { ownerOf, type Place } from "../completion/request";
import { languageOf } from "../syntax/languages";
import type { Policy } from "../privacy/policy";
import {
  Complete,
  type CompletionAnswer,
  type CompletionParams,
  type Declined,
  FindDefinitions,
  type Formatting,
  GetEngineTime,
  GetLastPrompt,
  GetStanding,
  type PromptRecord,
  RefreshContext,
} from "../protocol/completion";
import { badRequest, explained, textOf } from "./answers";
import type { Client } from "./client";
import { Project } from "./project";
import type { Service } from "./service";

/** Longer than the gaps inside a burst of typing. */
const PAUSE_MS = 1500;
/** Longer than the gap between the repeats of a held arrow key. No request ever waits for it. */
const REST_MS = 60;
const TAB_SIZE_MAX = 16;
/** Without a reason, each abort would build an exception and its stack. */
const OVERTAKEN = "overtaken";

/** One client's documents and suggestions. A newer request or an edit overtakes whatever was under way. */
export class CompletionLink implements Disposable {
  private readonly policy: Policy;
  private readonly project: Project;
  private seat?: ReturnType<Service["takeSeat"]>;
  /** The open files that may have state in the cache. */
  private readonly used = new Set<string>();
  private asking?: { uri: string; cancel: AbortController };
  private pause?: { uri: string; timers: Disposable[]; cancel: AbortController };
  /** Where the last request or move was. */
  private cursor?: { document?: Document; position: Position; selectionEnd?: Position };
  /** Set from an edit until the move or request that follows it. */
  private editedUri?: string;
  /** While the editor's own list is open, a request is for its selected item, which only the request names. */
  private isListOpen = false;
  private lastPrompt?: () => PromptRecord;

  constructor(
    private readonly connection: MessageConnection,
    private readonly service: Service,
    private readonly client: Client,
  ) {
    const { documents, folders } = client;
    this.policy = client.createPolicy();
    this.project = new Project({ documents, folders, policy: this.policy });
    client.events.on("documentChanged", (uri, editedLine) => {
      if (this.asking?.uri === uri) this.asking.cancel.abort(OVERTAKEN);
      if (this.pause?.uri === uri) this.endPause();
      if (editedLine === undefined) return this.letGoOfFiles((file) => !documents.hasFile(file));
      this.editedUri = uri;
      this.project.note("edited", uri, editedLine);
    });

    connection.onRequest(GetStanding, ({ uri }) => explained(async () => (await this.standingOf(uri)) ?? null));
    connection.onRequest(Complete, (params, token) => explained(() => this.complete(params, token)));
    connection.onRequest(GetLastPrompt, () => this.lastPrompt?.() ?? null);
    connection.onRequest(GetEngineTime, () =>
      explained(async () => ({ milliseconds: await service.engineMilliseconds() })),
    );
    connection.onRequest(RefreshContext, (params) =>
      explained(() => this.refreshContext(checked(params), this.beginAsking(params).signal, true)),
    );
  }

  /** The cursor has moved, or the window has got the focus. */
  async anticipate(uri: string | undefined, position: Position | undefined, selectionEnd?: Position): Promise<void> {
    if (uri === undefined || !this.client.documents.get(uri))
      return this.service.anticipate(undefined, this.client.overrides());
    const params = checked({ textDocument: { uri }, position: position ?? { line: 0, character: 0 } });
    if (selectionEnd) checked({ ...params, position: selectionEnd });
    const document = this.client.documents.get(uri);
    const wasAwake = this.service.isAwake;
    const isKnown =
      this.cursor?.document === document &&
      isDeepStrictEqual([this.cursor?.position, this.cursor?.selectionEnd], [position, selectionEnd]);
    // An editor waits a little after a key before it asks. The suggestion can be under way by then.
    const prefetchMs = this.editedUri !== uri ? REST_MS : this.isListOpen ? undefined : 0;
    const cursor =
      position && !(isKnown && wasAwake) ? (this.cursor = { document, position, selectionEnd }) : undefined;
    if (cursor) {
      this.editedUri = undefined;
      this.project.note("viewed", uri, cursor.position.line);
      this.endPause();
    }
    await this.service.anticipate(await this.placeOf(params, selectionEnd), this.client.overrides(uri));
    if (cursor && this.cursor === cursor && this.client.documents.get(uri) === document)
      this.beginPause(params, prefetchMs, selectionEnd);
  }

  [Symbol.dispose](): void {
    this.asking?.cancel.abort(OVERTAKEN);
    this.cursor = undefined;
    this.endPause();
    this.letGoOfFiles(() => true);
    this.seat?.[Symbol.dispose]();
  }

  private letGoOfFiles(isClosed: (uri: string) => boolean): void {
    for (const uri of [...this.used].filter(isClosed)) {
      this.used.delete(uri);
      if (this.cursor?.document?.uri === uri) this.cursor = undefined;
      if (this.seat) this.service.closedFiles.add(ownerOf(this.seat.number, uri));
    }
  }

  private async standingOf(uri: string | undefined): Promise<Declined | undefined> {
    const settings = this.service.settingsWith(this.client.overrides(uri));
    const document = uri === undefined ? undefined : this.client.documents.get(uri);
    // Not the keys' own policy, which may not yet have seen an ignore file that was just saved.
    const exclusion = document && (await this.client.createPolicy().exclusionOf(document, settings));
    return (document && reasonAgainstDocument({ document, exclusion }, settings)) ?? reasonAgainstAll(settings);
  }

  private async complete(params: CompletionParams, token: CancellationToken): Promise<CompletionAnswer> {
    const cancel = this.beginAsking(checked(params));
    const { signal } = cancel;
    token.onCancellationRequested(() => cancel.abort(OVERTAKEN));
    if (token.isCancellationRequested) return { items: [] };
    const overtaken = new Promise<CompletionAnswer>((resolve) => {
      signal.addEventListener("abort", () => resolve({ items: [] }));
    });

    const answer = async (): Promise<CompletionAnswer> => {
      const context = params.context as InlineCompletionContext | undefined;
      const selected = context?.selectedCompletionInfo ?? undefined;
      if (selected && !(Range.is(selected.range) && typeof selected.text === "string"))
        throw badRequest('"selectedCompletionInfo" is not valid.', "Send its range and its text.");
      this.isListOpen = selected !== undefined;
      const place = {
        ...(await this.placeOf(params)),
        isManual: context?.triggerKind === InlineCompletionTriggerKind.Invoked,
        selected,
        formatting: usable(params.formatting),
      };
      const { record, ...answered } = await this.service.complete(
        place,
        this.client.overrides(params.textDocument.uri),
        signal,
        this.client.serverKeys,
      );
      this.lastPrompt = record ?? this.lastPrompt;
      const isShowing = answered.items.length > 0 && !selected;
      if (answered.report && !signal.aborted) this.beginPause(params, isShowing ? 0 : undefined);
      return answered;
    };
    return Promise.race([overtaken, answer()]);
  }

  private beginAsking({ textDocument: { uri }, position }: TextDocumentPositionParams): AbortController {
    this.asking?.cancel.abort(OVERTAKEN);
    this.endPause();
    this.cursor = { document: this.client.documents.get(uri), position };
    this.editedUri = undefined;
    this.asking = { uri, cancel: new AbortController() };
    return this.asking.cancel;
  }

  /** Uses the time until the next key or move. Without `prefetchMs`, only for the context. */
  private beginPause(
    params: TextDocumentPositionParams,
    prefetchMs: number | undefined,
    selectionEnd?: Position,
  ): void {
    this.endPause();
    const cancel = new AbortController();
    const { signal } = cancel;
    // The next key will report whatever is wrong.
    const after = (delayMs: number, work: () => Promise<unknown>): Disposable =>
      this.service.clock.after(delayMs, () => void work().catch(() => undefined));
    // Selected text is as often read or copied as replaced, which is too little reason to change the context.
    const timers = selectionEnd ? [] : [after(PAUSE_MS, () => this.refreshContext(params, signal, false))];
    if (prefetchMs !== undefined) {
      timers.push(
        after(prefetchMs, async () =>
          this.service.prefetch(
            await this.placeOf(params, selectionEnd),
            this.client.overrides(params.textDocument.uri),
            signal,
          ),
        ),
      );
    }
    this.pause = { uri: params.textDocument.uri, timers, cancel };
  }

  private endPause(): void {
    disposeAll(this.pause?.timers ?? []);
    this.pause?.cancel.abort(OVERTAKEN);
    this.pause = undefined;
  }

  private async refreshContext(
    params: TextDocumentPositionParams,
    signal: AbortSignal,
    isAwaited: boolean,
  ): Promise<string[]> {
    const place = { ...(await this.placeOf(params)), isManual: true };
    return this.service.refreshContext(
      place,
      this.client.overrides(params.textDocument.uri),
      { signal, isAwaited },
      async (request) => {
        const { textDocument, position } = params;
        const asked =
          this.client.sharesProject && this.connection.sendRequest(FindDefinitions, { textDocument, position });
        const found = asked ? await asked.catch(() => []) : [];
        return this.project.sourcesFor(
          place.cells ? undefined : place.document,
          request,
          found.map(({ uri, position: { line } }) => ({ uri, line })),
        );
      },
    );
  }

  /** Takes the document as it is now, before anything is awaited. */
  private async placeOf(
    { textDocument: { uri }, position }: TextDocumentPositionParams,
    selectionEnd?: Position,
  ): Promise<Place> {
    const document = this.client.documents.get(uri);
    if (!document) throw badRequest(`${uri} is not open.`, "Send textDocument/didOpen first.");
    const cells = this.client.documents.cellsAround(uri);
    const location = URI.parse(document.uri);
    const { name, workspace } = this.client.folders.locate(location);
    this.seat ??= this.service.takeSeat();
    const client = this.seat.number;
    this.used.add(document.uri);
    this.service.closedFiles.remove(ownerOf(client, document.uri));
    const [exclusion, syntax] = await Promise.all([
      this.policy.exclusionOf(document, this.service.settingsWith(this.client.overrides(uri))),
      this.service.parsers.syntaxOf(languageOf(document)),
    ]);
    return {
      client,
      document,
      cells,
      position,
      selectionEnd,
      name,
      workspace: workspace?.toString(),
      exclusion,
      mayQuote: (other, settings) => this.project.mayQuote(other, workspace, settings),
      syntax,
      isManual: false,
    };
  }
}

function checked<Params extends TextDocumentPositionParams>(params: Params): Params {
  const { textDocument, position } = { ...params } as Partial<TextDocumentPositionParams>;
  textOf(textDocument?.uri, "textDocument.uri");
  if (Position.is(position) && Number.isInteger(position.line + position.character)) return params;
  throw badRequest("The position is not valid.", "Send a line and a character from 0.");
}

function usable(formatting: Formatting | undefined): Formatting | undefined {
  return formatting && formatting.tabSize >= 1 && formatting.tabSize <= TAB_SIZE_MAX ? formatting : undefined;
}
