// An editor in this process, on the service's own next-edit code. For replays, benchmarks and unit tests.
import type { Range } from "vscode-languageserver-protocol";
import type { Backend } from "../../service/backends/backend";
import { RemoteBackend } from "../../service/backends/remote/remote-backend";
import { type Clock, systemClock } from "../../service/base/clock";
import type { CompletionSession } from "../../service/completion/session";
import type { Change } from "../../service/next-edit/changes";
import { NextEditSession } from "../../service/next-edit/session";
import type { InlineEdit, NextEditAnswer, QuickFix } from "../../service/protocol/next-edit";
import { parseSettings, type Settings } from "../../service/protocol/settings";
import { Parsers } from "../../service/syntax/parsers";
import { Client } from "../../service/workspace/client";
import type { Document } from "../../service/workspace/document";
import { grammarSource } from "../paths";

const parsers = new Parsers(grammarSource);
const NEVER = new AbortController().signal;
const nothing = (): Promise<undefined> => Promise.resolve(undefined);

export interface EditorOptions {
  settings?: Partial<Settings>;
  /** By default there is no model. */
  backend?: Backend;
  clock?: Clock;
  completion?: Pick<CompletionSession, "afterRequests">;
}

export class NextEditEditor implements Disposable {
  readonly uri: string;
  readonly client: Client;
  readonly session: NextEditSession;
  version = 1;
  /** An offset. It follows edits. */
  cursor = 0;

  constructor(path: string, text: string, options: EditorOptions = {}) {
    const { clock = systemClock, completion = { afterRequests: () => Promise.resolve(NEVER) } } = options;
    const { backend = new RemoteBackend({ role: "nextEdit", clock, onChange: () => undefined }) } = options;
    const settings = parseSettings(options.settings ?? {}, "the editor");
    const queries = { findDefinitions: () => Promise.resolve([]), read: nothing, sizeOf: nothing, list: nothing };
    this.uri = `untitled:/${path}`;
    this.client = new Client(() => settings, queries);
    this.session = new NextEditSession({ backend, parsers, clock }, this.client, completion);
    this.client.documents.open({ uri: this.uri, version: this.version, text });
  }

  get document(): Document {
    return this.client.documents.require(this.uri);
  }

  /** With a line feed for each line break. */
  get text(): string {
    return this.document.text.toString();
  }

  /** Each change applies to the text that the one before it leaves. */
  change(...changes: Change[]): void {
    let { document } = this;
    const sent = changes.map((change) => {
      const edit = { range: document.rangeOf(change), text: change.insert };
      const { length } = document.text;
      document = document.edited(edit);
      this.cursor = change.to + document.text.length - length;
      return edit;
    });
    this.client.documents.edit(this.uri, sent, ++this.version);
  }

  ask(
    more: { quickFixes?: QuickFix[]; withoutModel?: boolean } = {},
    signal: AbortSignal = NEVER,
  ): Promise<NextEditAnswer> {
    const { uri, version } = this;
    return this.session.next(
      { textDocument: { uri, version }, position: this.document.positionAt(this.cursor), ...more },
      signal,
    );
  }

  async offer(more?: Parameters<NextEditEditor["ask"]>[0]): Promise<InlineEdit | undefined> {
    return (await this.ask(more)).edits[0];
  }

  changeOf({ range, text }: { range: Range; text: string }): Change {
    return { ...this.document.spanOf(range), insert: text };
  }

  accept(edit: InlineEdit): void {
    const changes = edit.changes.map(({ range, newText: text }) => this.changeOf({ range, text }));
    const { from, insert } = this.changeOf(edit);
    this.change(...changes.reverse());
    this.cursor = from + insert.length;
    this.session.noteAccepted(edit.id);
  }

  [Symbol.dispose](): void {
    this.session[Symbol.dispose]();
  }
}
