import { posix } from "node:path";
import { type Disposable, Uri, workspace } from "vscode";
import { messageOf } from "../../../service/base/errors";
import type { Attachment } from "../../../service/protocol/chat";
import type { Chip } from "../../../service/protocol/panel";
import { type Hit, Search, type SearchResult } from "../../../service/protocol/search";
import type { ServiceLink } from "../../connection/service-link";
import { inEditorTerms } from "../../editor/editor-terms";
import { nameOf } from "../attachment-sources";
import type { AttachedContext } from "../attachments";
import { definitionOf, isSameDefinition, labelOf, worthSending } from "./hits";

const DEBOUNCE_MS = 300;
/** How long a search waits for an index that is still being built. */
const WAIT_MS = { typing: 1000, sending: 3000 };
/** More than are sent, since the open file often holds the best ones. */
const HITS_ASKED = 12;
/** A question may have a whole log pasted into it. */
const QUERY_CHARACTERS_MAX = 2000;

export interface SearchParts {
  link: ServiceLink;
  isAllowed: () => boolean;
  /** The folders that the question mentions. If there are any, only they are searched. */
  folders: () => Uri[];
  contextTokens: () => number;
  onChange: () => void;
}

const STILL_INDEXING = "The project was still being indexed, so only a part of it was searched.";
const TRUNCATED =
  "Some or all of this workspace is not searched: it is very large, a home folder, or on another machine than Pilotlight.";

export function isSearchOn(): boolean {
  const hasProject = workspace.workspaceFolders !== undefined && workspace.workspaceFolders.length > 0;
  return hasProject && workspace.getConfiguration("pilotlight").get("chat.searchProject", true);
}

/** The project's definitions that bear on the question being typed. */
export class QuestionSearch implements Disposable {
  private draft = "";
  private hits: Hit[] = [];
  private removed: Hit[] = [];
  private timer?: NodeJS.Timeout;
  private latestSearch = 0;
  private hasSaidTruncated = false;

  constructor(private readonly parts: SearchParts) {}

  follow(draft: string): void {
    this.draft = draft.trim();
    if (this.draft === "") this.removed = [];
    this.refresh();
  }

  /** Searches again after a pause. Until then the last hits stay, so that the chips do not flicker with each key. */
  refresh(): void {
    this.cancel();
    if (this.draft !== "" && this.parts.isAllowed()) {
      this.timer = setTimeout(() => void this.searchForDraft(), DEBOUNCE_MS);
    } else if (this.hits.length > 0) {
      this.hits = [];
      this.parts.onChange();
    }
  }

  /** `attached` is what else goes with the question. */
  chips(attached: Attachment[]): Chip[] {
    return this.chosen(this.hits, attached, this.removed).map((hit) => {
      const { label, text } = attachmentOf(hit);
      const place = labelOf(posix.basename(hit.path), hit);
      const shortLabel = hit.name === undefined ? place : `${hit.name} · ${place}`;
      return { id: idOf(hit), label, shortLabel, icon: "search", characters: text.length };
    });
  }

  find(id: string): Attachment | undefined {
    const hit = this.hits.find((each) => idOf(each) === id);
    return hit && attachmentOf(hit);
  }

  remove(id: string): void {
    this.removed = [...this.removed, ...this.hits.filter((hit) => idOf(hit) === id)];
    this.parts.onChange();
  }

  /**
   * Searches afresh, since the chips may be behind both the question and the files. It never fails: the question then
   * goes without hits.
   */
  async take(question: string, folders: Uri[], attached: Promise<AttachedContext>): Promise<AttachedContext> {
    const { removed } = this;
    this.follow("");
    try {
      // Only the service can say whether chat goes to a server.
      await this.parts.link.connect();
      if (!this.parts.isAllowed()) return { attachments: [], withheld: [] };
      const { hits, isComplete, isTruncated } = await this.search(question, folders, WAIT_MS.sending);
      const isNews = isTruncated && !this.hasSaidTruncated;
      this.hasSaidTruncated ||= isTruncated;
      return {
        attachments: this.chosen(hits, (await attached).attachments, removed).map(attachmentOf),
        withheld: [...(isComplete ? [] : [STILL_INDEXING]), ...(isNews ? [TRUNCATED] : [])],
      };
    } catch (error) {
      return { attachments: [], withheld: [`The project was not searched. ${inEditorTerms(messageOf(error))}`] };
    }
  }

  dispose(): void {
    this.cancel();
  }

  private cancel(): void {
    clearTimeout(this.timer);
    this.latestSearch++;
  }

  /** No other hit moves up for one that was removed, or the user would never be done removing. */
  private chosen(hits: Hit[], attached: Attachment[], removed: Hit[]): Hit[] {
    return worthSending(hits, attached, this.parts.contextTokens()).filter(
      (hit) => !removed.some((each) => isSameDefinition(each, hit)),
    );
  }

  private async searchForDraft(): Promise<void> {
    const thisSearch = this.latestSearch;
    // A failure is reported if it is still there when the question is sent.
    const found = await this.search(this.draft, this.parts.folders(), WAIT_MS.typing).catch(() => undefined);
    if (thisSearch !== this.latestSearch) return;
    this.hits = found?.hits ?? [];
    this.parts.onChange();
    if (found?.isComplete === false) this.refresh();
  }

  private async search(question: string, folders: Uri[], waitMs: number): Promise<SearchResult> {
    const query = question.slice(0, QUERY_CHARACTERS_MAX).toWellFormed();
    const client = await this.parts.link.connect();
    const results = await Promise.all(
      (folders.length > 0 ? folders : [undefined]).map((within) =>
        client.sendRequest(Search, { query, limit: HITS_ASKED, within: within?.toString(), waitMs }),
      ),
    );
    // Each folder's best comes before any one's second best. One folder may lie in another.
    const ranked = results.flatMap(({ hits }) => [...hits.entries()]).sort(([a], [b]) => a - b);
    const hits = [...new Map(ranked.map(([, hit]) => [idOf(hit), hit])).values()];
    return {
      hits,
      isComplete: results.every(({ isComplete }) => isComplete),
      isTruncated: results.some(({ isTruncated }) => isTruncated),
    };
  }
}

function idOf(hit: Hit): string {
  return `hit ${labelOf(hit.uri, hit)}`;
}

function attachmentOf(hit: Hit): Attachment {
  return { ...definitionOf(hit, nameOf(Uri.parse(hit.uri))), automatic: true };
}
