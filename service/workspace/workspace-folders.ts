import { EventEmitter } from "node:events";
import { posix } from "node:path";
import type { WorkspaceFolder } from "vscode-languageserver-protocol";
import { URI, Utils } from "vscode-uri";
import type { ParsedParams } from "../protocol/schemas";

export interface FileName {
  repository: string;
  path: string;
}

export interface Location {
  /** How a prompt names the document: relative to its workspace, as files are named in training. */
  name: FileName;
  workspace?: URI;
}

export class WorkspaceFolders {
  readonly events = new EventEmitter<{ changed: [] }>();

  private folders: WorkspaceFolder[] = [];

  change({ added, removed }: ParsedParams<"workspace/didChangeWorkspaceFolders">["event"]): void {
    this.folders = [...this.folders.filter(({ uri }) => !removed.some((gone) => gone.uri === uri)), ...added];
    this.events.emit("changed");
  }

  get all(): WorkspaceFolder[] {
    return this.folders;
  }

  /** Of two folders that both hold it, the inner. */
  locate(document: URI): Location {
    const [inner] = this.folders
      .map(({ uri, name }) => ({ workspace: URI.parse(uri), repository: name }))
      .filter(({ workspace }) => isInside(document, workspace))
      .sort((a, b) => b.workspace.path.length - a.workspace.path.length);
    if (!inner) return { name: { repository: "project", path: Utils.basename(document) } };
    const { workspace, repository } = inner;
    return { workspace, name: { repository, path: posix.relative(workspace.path, document.path) } };
  }
}

/** Many clients still send only a root. */
export function foldersOf({ workspaceFolders, rootUri }: ParsedParams<"initialize">): WorkspaceFolder[] {
  return workspaceFolders ?? (rootUri ? [{ uri: rootUri, name: Utils.basename(URI.parse(rootUri)) }] : []);
}

export function isInside(document: URI, folder: URI): boolean {
  return (
    document.scheme === folder.scheme &&
    document.authority === folder.authority &&
    posix.normalize(document.path).startsWith(folder.path.replace(/\/?$/, "/"))
  );
}
