import {
  type CancellationToken,
  commands,
  EventEmitter,
  type InlineCompletionContext,
  InlineCompletionItem,
  type InlineCompletionItemProvider,
  type Position,
  type TextDocument,
  type TextEditor,
  window,
} from "vscode";
import type { LanguageClient } from "vscode-languageclient/node";
import { Complete, type CompletionAnswer } from "../../service/protocol/completion";
import type { ServiceLink } from "../connection/service-link";
import { reasonAgainst } from "../editor/editable";
import type { StatusItem } from "../status/status-item";
import type { SuggestionCounts } from "./suggestion-counts";

export const ACCEPTED_COMMAND = "pilotlight.noteAccepted";

export interface SuggestionRequest {
  document: TextDocument;
  position: Position;
  context: InlineCompletionContext;
}

export function requestSuggestion(
  client: LanguageClient,
  request: SuggestionRequest,
  token?: CancellationToken,
): Promise<CompletionAnswer> {
  const { document, position, context } = request;
  const options = editorOf(document)?.options;
  const formatting = options && { insertSpaces: options.insertSpaces === true, tabSize: Number(options.tabSize) };
  const params = client.code2ProtocolConverter.asInlineCompletionParams(document, position, context);
  return client.sendRequest(Complete, { ...params, formatting }, token);
}

/**
 * Requests suggestions itself. The language client's own provider would drop the answer's `declined`, show a
 * notification for each failed keystroke, and miss what is typed before the service has started.
 */
export class Suggester implements InlineCompletionItemProvider {
  private readonly asked = new EventEmitter<void>();
  /** The editor wants a suggestion. */
  readonly onDidAsk = this.asked.event;
  private isPastClosers = false;

  constructor(
    private readonly link: ServiceLink,
    private readonly statusItem: StatusItem,
    private readonly counts: SuggestionCounts,
  ) {}

  provideInlineCompletionItems(
    document: TextDocument,
    position: Position,
    context: InlineCompletionContext,
    token: CancellationToken,
  ): Promise<InlineCompletionItem[] | undefined> {
    this.asked.fire();
    return this.link.attempt((client) => this.suggest(client, { document, position, context }, token));
  }

  private async suggest(
    client: LanguageClient,
    request: SuggestionRequest,
    token: CancellationToken,
  ): Promise<InlineCompletionItem[]> {
    const editor = editorOf(request.document);
    if (editor && reasonAgainst(editor)) return [];
    const answer = await this.statusItem
      .whileWorking(requestSuggestion(client, request, token))
      .catch((error: unknown) => {
        if (!token.isCancellationRequested) throw error;
      });
    if (!answer || token.isCancellationRequested) return [];

    const { items, report, declined } = answer;
    this.statusItem.noteAnswer(declined);
    this.notePastClosers(items.some(({ range }) => range && range.end.character > request.position.character));
    if (items.length > 0 && !report?.typedThrough) this.counts.add("shown");
    return items.map(({ insertText, range }) => {
      const text = typeof insertText === "string" ? insertText : insertText.value;
      const command = { command: ACCEPTED_COMMAND, title: "" };
      return new InlineCompletionItem(text, client.protocol2CodeConverter.asRange(range), command);
    });
  }

  /**
   * The editor's shortcut for accepting one word is off when a suggestion extends past closing brackets or quotes.
   * This context key turns on a binding of ours, in package.json, that accepts the word anyway.
   */
  private notePastClosers(isPastClosers: boolean): void {
    if (isPastClosers !== this.isPastClosers)
      void commands.executeCommand("setContext", "pilotlight.suggestsPastClosers", isPastClosers);
    this.isPastClosers = isPastClosers;
  }
}

function editorOf(document: TextDocument): TextEditor | undefined {
  return window.activeTextEditor?.document === document ? window.activeTextEditor : undefined;
}
