// What the service asks of its index thread. A root is a folder's real path, and a file's path is relative to one.
import type { Hit } from "../protocol/search";

/** One folder, as one client sees it. */
export interface Scope {
  root: string;
  /** Only files whose path starts with this. */
  prefix: string;
  /** The editor's text of each open file, by path. */
  openFiles: Map<string, string>;
}

export interface Query {
  text: string;
  limit: number;
  scopes: Scope[];
  /** The client's `privacy.secretFiles`. */
  secretFiles: readonly string[];
}

/** A hit that has not had its last check. */
export interface Found extends Omit<Hit, "uri"> {
  root: string;
}

export interface Findings {
  found: Found[];
  isComplete: boolean;
  isTruncated: boolean;
}

export interface IndexCalls {
  /** Indexes these folders, and forgets all others. */
  keep(roots: string[]): void;
  /** Resolves when they are up to date, or after `waitMs`. */
  catchUp(roots: string[], waitMs: number): Promise<boolean>;
  search(query: Query): Promise<Findings>;
  findSymbols(query: Query): Promise<Findings>;
}

export interface ThreadData {
  /** Its one number is the time of the latest key, by `Date.now`. Shared memory, so that a key sends no message. */
  lastKey: BigInt64Array;
}
