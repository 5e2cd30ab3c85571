import { posix } from "node:path";
import { Uri, workspace } from "vscode";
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

  /** Files, and folders, whose labels end in a slash. Those whose own name starts with `query` come first. */
  async matching(query: string): Promise<WorkspaceFile[]> {
    const wanted = query.toLowerCase();
    const startsName = ({ label }: WorkspaceFile): number =>
      Number(label.toLowerCase() === wanted || posix.basename(label.toLowerCase()).startsWith(wanted));
    const matches = ({ label }: WorkspaceFile): boolean => label.toLowerCase().includes(wanted);
    const files = (await this.all()).filter(matches);
    return [...foldersOf(files).filter(matches), ...files]
      .sort((a, b) => startsName(b) - startsName(a) || a.label.localeCompare(b.label))
      .slice(0, MATCHES_MAX);
  }
}

function foldersOf(files: WorkspaceFile[]): WorkspaceFile[] {
  // By path, since two workspace folders may have one name.
  const folders = new Map<string, WorkspaceFile>();
  for (const file of files) {
    let { label, uri } = file;
    while ((label = label.replace(/[^/]*\/?$/, "")) !== "") {
      uri = Uri.joinPath(uri, "..");
      if (folders.has(uri.path)) break;
      folders.set(uri.path, { label, uri });
    }
  }
  return [...folders.values()];
}
