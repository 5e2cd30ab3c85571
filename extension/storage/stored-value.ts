import { readFileSync } from "node:fs";
import { mkdir } from "node:fs/promises";
import { dirname } from "node:path";
import { type ExtensionContext, Uri, workspace } from "vscode";
import { hashedNameOf } from "./hashed-name";

/**
 * A small value, kept in a file in the extension's storage folder. The editor's `globalState` is saved only every few
 * seconds, so a reload loses its latest changes. A file that cannot be read or written counts as no value.
 */
export class StoredValue<T> {
  private readonly path: string;

  constructor({ globalStorageUri }: ExtensionContext, name: string, scope: string) {
    this.path = Uri.joinPath(globalStorageUri, `${name}-${hashedNameOf(scope)}.json`).fsPath;
  }

  read(): T | undefined {
    try {
      return JSON.parse(readFileSync(this.path, "utf8")) as T;
    } catch {
      return undefined;
    }
  }

  async write(value: T): Promise<void> {
    const { default: writeFileAtomic } = await import("write-file-atomic");
    await mkdir(dirname(this.path), { recursive: true })
      .then(() => writeFileAtomic(this.path, JSON.stringify(value)))
      .catch(() => undefined);
  }
}

/** Identifies the workspace across windows. `storageUri` does not: a second remote window gets a folder of its own. */
export function workspaceAddress(): string {
  const { workspaceFile, workspaceFolders } = workspace;
  const root = workspaceFile && workspaceFile.scheme !== "untitled" ? workspaceFile : workspaceFolders?.[0]?.uri;
  return root?.toString() ?? "";
}
