import { readFileSync } from "node:fs";
import { mkdir } from "node:fs/promises";
import { dirname } from "node:path";
import { type ExtensionContext, Uri, workspace } from "vscode";
import { hashedNameOf } from "./hashed-name";

/**
 * A small value in a file of the extension's. The editor's own state is written only every few seconds, and a reload
 * loses what came since. If the file cannot be read or written, it is as if nothing had been remembered.
 */
export class StoredValue<T> {
  private readonly path: string;

  constructor({ globalStorageUri }: ExtensionContext, name: string, about: string) {
    this.path = Uri.joinPath(globalStorageUri, `${name}-${hashedNameOf(about)}.json`).fsPath;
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

/** The same in every window on it. The editor's workspace storage gives a second remote window a folder of its own. */
export function workspaceAddress(): string {
  const { workspaceFile, workspaceFolders } = workspace;
  const root = workspaceFile && workspaceFile.scheme !== "untitled" ? workspaceFile : workspaceFolders?.[0]?.uri;
  return root?.toString() ?? "";
}
