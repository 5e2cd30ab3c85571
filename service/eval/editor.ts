import { basename } from "node:path";
import { pathToFileURL } from "node:url";
import {
  DidChangeConfigurationNotification,
  InitializeRequest,
  type MessageConnection,
} from "vscode-languageserver-protocol";
import type { CompletionAnswer, Layout } from "../protocol/completion";
import { GetStatus, Sleep, type Status, Wake } from "../protocol/messages";
import type { SleepTier } from "../protocol/tiers";
import { OpenDocument } from "./open-document";

export interface Offered extends Pick<CompletionAnswer, "report"> {
  /** The text before the cursor as accepting would leave it. Undefined if nothing is shown. */
  accepted?: string;
}

/**
 * An editor with no screen, for `pilotlight eval` and `bench`, the benchmarks and the tests. It talks to the service as
 * a real one does, so it measures what a user gets.
 */
export class Editor {
  constructor(readonly connection: MessageConnection) {}

  async initialize(settings: Record<string, unknown>, folders: string[] = []): Promise<void> {
    const workspaceFolders = folders.map((folder) => ({ uri: pathToFileURL(folder).href, name: basename(folder) }));
    const params = {
      processId: process.pid,
      rootUri: null,
      workspaceFolders,
      capabilities: {},
      initializationOptions: { settings },
    };
    await this.connection.sendRequest(InitializeRequest.type, params);
  }

  /** Unless `changes` say otherwise there is no prefetch: a program types too fast for it to be of any use. */
  configure(changes: Record<string, unknown>): Promise<void> {
    const settings = { "completion.prefetch": false, ...changes };
    return this.connection.sendNotification(DidChangeConfigurationNotification.type, { settings });
  }

  /** Opens a document with the cursor between `before` and `after`. */
  async openTab(uri: string, before: string, after: string = ""): Promise<Tab> {
    const tab = await new Tab(this.connection, uri, before + after).open();
    tab.cursor = before.length;
    return tab;
  }

  status(): Promise<Status> {
    return this.connection.sendRequest(GetStatus);
  }

  sleep(tier: SleepTier): Promise<Status> {
    return this.connection.sendRequest(Sleep, { tier });
  }

  wake(): Promise<Status> {
    return this.connection.sendRequest(Wake);
  }
}

/** An open document that remembers what the service last said of it, and closes with its scope. */
export class Tab extends OpenDocument implements AsyncDisposable {
  /** Set once the model has been asked. */
  layout?: Layout;
  lastRefusal?: string;

  async ask(): Promise<Offered> {
    const { items, report, declined } = await this.complete();
    this.layout = report?.layout ?? this.layout;
    this.lastRefusal = declined?.reason ?? this.lastRefusal;
    const { range, insertText } = items[0] ?? {};
    if (!range || typeof insertText !== "string") return { report };
    return { report, accepted: this.model.getText().slice(0, this.model.offsetAt(range.start)) + insertText };
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }
}
