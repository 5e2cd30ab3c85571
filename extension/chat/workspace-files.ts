import { type Uri, workspace } from "vscode";
import { nameOf } from "./attachment-sources";

const FILES_MAX = 20_000;
const MATCHES_MAX = 6;
/** A listing is reused for about as long as typing one name takes. */
const LISTING_KEPT_MS = 5000;

export interface WorkspaceFile {
  label: string;
  uri: Uri;
}

/** The files that can be attached by name. */
export class WorkspaceFiles {
  private listing?: { atMs: number; files: Thenable<WorkspaceFile[]> };

  all(): Thenable<WorkspaceFile[]> {
    if (this.listing && performance.now() - this.listing.atMs < LISTING_KEPT_MS) return this.listing.files;
    const files = workspace
      .findFiles("**", "**/{.git,node_modules,.venv,__pycache__}/**", FILES_MAX)
      .then((uris) => uris.map((uri) => ({ label: nameOf(uri), uri })).sort((a, b) => a.label.localeCompare(b.label)));
    this.listing = { atMs: performance.now(), files };
    return files;
  }

  /** Those whose own name starts with `query` come first. */
  async matching(query: string): Promise<string[]> {
    const wanted = query.toLowerCase();
    const startsName = (label: string): number => Number(label.toLowerCase().split("/").at(-1)?.startsWith(wanted));
    return (await this.all())
      .map(({ label }) => label)
      .filter((label) => label.toLowerCase().includes(wanted))
      .sort((a, b) => startsName(b) - startsName(a))
      .slice(0, MATCHES_MAX);
  }
}
