import type { URI } from "vscode-uri";
import { PilotlightError } from "../base/errors";
import type { ParsedParams } from "../protocol/schemas";
import type { Hit, SearchResult } from "../protocol/search";
import type { Client } from "../workspace/client";
import type { IndexCalls, ThreadData } from "./index-calls";
import { IndexThread } from "./index-thread";
import { checkedHits } from "./last-check";
import { QUERY_CHARACTERS_MAX } from "./limits";
import { parseUri, type Root, rootsOf } from "./roots";
import { scopesOf } from "./scopes";

const HITS_BY_DEFAULT = 5;
const SYMBOLS_BY_DEFAULT = 20;
/** A wait looks this often whether it has been cancelled. */
const WAIT_STEP_MS = 200;

export type SearchParams = Partial<ParsedParams<"pilotlight/search">> & { query: string };

/** Every client's searches. A folder has one index, for as long as any client that has asked for it stays. */
export class ProjectSearch {
  private readonly users = new Map<Client, { roots: string[]; folder?: string }>();
  private readonly departed = new WeakSet<Client>();
  private readonly shared: ThreadData = { lastKey: new BigInt64Array(new SharedArrayBuffer(8)) };
  private thread?: IndexThread;

  /** `program` is the path of the bundled thread/main.ts. */
  constructor(private readonly program: string) {}

  /** Starts to index the client's folders in the background. */
  index(client: Client, folder?: string): void {
    this.use(client, folder);
  }

  async search(params: SearchParams, client: Client, signal?: AbortSignal): Promise<SearchResult> {
    const { query, limit = HITS_BY_DEFAULT, folder, within, waitMs = 0 } = params;
    const below = within === undefined ? undefined : parseUri(within);
    if (within !== undefined && !below) {
      throw new PilotlightError("bad-argument", {
        problem: `${within} is not a folder's URI.`,
        remedy: "Give one such as file:///home/me/project/src.",
      });
    }
    const roots = this.use(client, folder);
    const deadlineMs = performance.now() + waitMs;
    while (this.thread && !signal?.aborted && performance.now() < deadlineMs) {
      const stepMs = Math.min(WAIT_STEP_MS, deadlineMs - performance.now());
      if (await this.thread.calls.catchUp(pathsOf(roots), stepMs)) break;
    }
    return this.find("search", { query, limit, below }, roots, client);
  }

  async findSymbols({ query, limit = SYMBOLS_BY_DEFAULT, folder }: SearchParams, client: Client): Promise<Hit[]> {
    return (await this.find("findSymbols", { query, limit }, this.use(client, folder), client)).hits;
  }

  /** Indexing waits for a pause, since the model needs the cores. */
  giveWayToTyping(): void {
    if (this.thread) Atomics.store(this.shared.lastKey, 0, BigInt(Date.now()));
  }

  /** For a change of the client's workspace folders. */
  followFolders(client: Client): void {
    const user = this.users.get(client);
    if (user) this.use(client, user.folder);
  }

  release(client: Client): void {
    this.departed.add(client);
    if (this.users.delete(client)) this.keepUsedIndexes();
  }

  private use(client: Client, folder: string | undefined): Root[] {
    const roots = this.departed.has(client) ? [] : rootsOf(client, folder);
    if (!this.departed.has(client)) this.users.set(client, { roots: pathsOf(roots), folder });
    this.keepUsedIndexes();
    return roots;
  }

  private keepUsedIndexes(): void {
    const roots = [...new Set([...this.users.values()].flatMap(({ roots }) => roots))];
    if (roots.length === 0 || this.thread?.hasEnded) {
      this.thread?.[Symbol.dispose]();
      this.thread = undefined;
    }
    if (roots.length === 0) return;
    (this.thread ??= new IndexThread(this.program, this.shared)).keep(roots);
  }

  private async find(
    call: keyof IndexCalls & ("search" | "findSymbols"),
    { query, limit, below }: { query: string; limit: number; below?: URI },
    roots: Root[],
    client: Client,
  ): Promise<SearchResult> {
    const lacksFolder = roots.some(({ real }) => real === undefined);
    const scopes = scopesOf(roots, client.documents, below);
    if (!this.thread || scopes.length === 0) return { hits: [], isComplete: true, isTruncated: lacksFolder };
    const secretFiles = client.caller().settings["privacy.secretFiles"];
    const text = query.slice(0, QUERY_CHARACTERS_MAX);
    const { found, isComplete, isTruncated } = await this.thread.calls[call]({ text, limit, scopes, secretFiles });
    return { hits: await checkedHits(found, roots, client), isComplete, isTruncated: isTruncated || lacksFolder };
  }
}

function pathsOf(roots: Root[]): string[] {
  return roots.flatMap(({ real }) => real ?? []);
}
