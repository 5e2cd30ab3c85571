import { basename } from "node:path";
import { pathToFileURL } from "node:url";
import {
  type CancellationToken,
  DidChangeWorkspaceFoldersNotification,
  type MessageConnection,
} from "vscode-languageserver-protocol";
import { hostOf } from "../../client/wording";
import type { Attachment } from "../../protocol/chat";
import { GetStatus } from "../../protocol/messages";
import { GetRules, guidanceOf, IndexProject, Search, type SearchResult } from "../../protocol/search";
import { note, warn } from "./printing";

/** An index that no window keeps is built for each command. The first wait passes in silence. */
const WAIT_MS = { silent: 2000, more: 60_000 };

export interface Context {
  attachments: Attachment[];
  guidance: string;
}

/** What --project adds to each question. All of it is named on standard error. */
export class Project {
  /** What holds for the whole conversation is said once. */
  private readonly said = new Set<string>();

  private constructor(
    private readonly connection: MessageConnection,
    private readonly folder: string,
    private readonly staysLocal: boolean,
  ) {}

  static async open(connection: MessageConnection, folder: string, { staysLocal = false } = {}): Promise<Project> {
    const added = [{ uri: pathToFileURL(folder).href, name: basename(folder) }];
    await connection.sendNotification(DidChangeWorkspaceFoldersNotification.type, { event: { added, removed: [] } });
    await connection.sendNotification(IndexProject, {});
    const project = new Project(connection, folder, staysLocal);
    await project.announceServer();
    return project;
  }

  async contextFor(query: string, token: CancellationToken): Promise<Context> {
    // The settings may have gained one since the last question.
    await this.announceServer();
    const { rules, withheld } = await this.connection.sendRequest(GetRules, {});
    if (rules.length > 0) this.sayOnce(note, `With the rules in ${rules.map(({ label }) => label).join(" and ")}.`);
    for (const sentence of withheld) this.sayOnce(warn, sentence);

    const { hits, isComplete, isTruncated } = await this.search(query, token);
    if (isTruncated) {
      this.sayOnce(
        warn,
        `Not all of ${this.folder} is searched, since it is too large or holds your home folder. Name a folder in it.`,
      );
    }
    if (!isComplete && !token.isCancellationRequested)
      warn("The index is not finished, so the search may have missed something.");
    const attachments = hits.map(({ uri, path, startLine, endLine, text, language }) => ({
      label: `${path}:${startLine + 1}-${endLine + 1}`,
      text,
      language,
      uri,
      automatic: true,
    }));
    const names = attachments.map(({ label }, at) => `\n  ${label} ${hits[at]?.name ?? ""}`.trimEnd());
    note(hits.length > 0 ? `From the project:${names.join("")}` : "Nothing in the project matches this question.");
    return { attachments, guidance: guidanceOf(rules) };
  }

  private async search(query: string, token: CancellationToken): Promise<SearchResult> {
    const first = await this.connection.sendRequest(Search, { query, waitMs: WAIT_MS.silent }, token);
    if (first.isComplete || token.isCancellationRequested) return first;
    note(`Indexing ${this.folder}...`);
    return this.connection.sendRequest(Search, { query, waitMs: WAIT_MS.more }, token);
  }

  private async announceServer(): Promise<void> {
    const server = this.staysLocal ? undefined : (await this.connection.sendRequest(GetStatus)).roles.chat.server;
    if (!server) return;
    this.sayOnce(
      note,
      `Files from ${this.folder} will be sent to the team server ${hostOf(server.url)}: its rules, and the parts that each search finds.`,
    );
  }

  private sayOnce(say: (sentence: string) => void, sentence: string): void {
    if (!this.said.has(sentence)) say(sentence);
    this.said.add(sentence);
  }
}
