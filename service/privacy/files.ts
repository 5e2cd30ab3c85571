// The few things that the policy reads, on this machine or through the client on another.
import { existsSync } from "node:fs";
import { readdir, readFile, stat } from "node:fs/promises";
import { posix } from "node:path";
import { type URI, Utils } from "vscode-uri";
import { hasCode } from "../base/errors";
import type { FolderEntry } from "../protocol/completion";

/** What a file that is there, and cannot be read, is taken to hold. UTF-16 text is full of it. */
export const UNREADABLE = "\0";

/** Where there is no such file or folder, each resolves to undefined or fails. */
export interface Disk {
  read: (file: URI) => Promise<string | undefined>;
  sizeOf: (file: URI) => Promise<number | undefined>;
  list: (folder: URI) => Promise<FolderEntry[] | undefined>;
}

export interface RemoteFiles extends Disk {
  isAvailable: () => boolean;
}

export const localDisk: Disk = {
  // Most are absent, and an exception costs more than the rest of a key's checks.
  read: async ({ fsPath }) => (existsSync(fsPath) ? new TextDecoder().decode(await readFile(fsPath)) : undefined),
  async sizeOf({ fsPath }) {
    const file = await stat(fsPath);
    return file.isFile() ? file.size : undefined;
  },
  async list({ fsPath }) {
    const entries = await readdir(fsPath, { withFileTypes: true });
    return entries.map((entry) => ({ name: entry.name, isFolder: entry.isDirectory() }));
  },
};

/** Brings out the ASCII text of UTF-16 that was read as UTF-8. */
export function withoutZeros(text: string): string {
  return text.includes(UNREADABLE) ? text.replaceAll(/[\0\uFFFD]/g, "") : text;
}

/**
 * All that a file may say, for finding secrets in it. In Windows PowerShell, `>` writes UTF-16 and `>>` adds that to any file, so no one
 * encoding need be right for the whole.
 */
export async function readingsOf(file: URI, disk: Disk): Promise<string[]> {
  const text = (await disk.read(file).catch(() => "")) ?? "";
  if (!text.includes(UNREADABLE)) return [text];
  const bytes = file.scheme === "file" ? await readFile(file.fsPath).catch(() => undefined) : undefined;
  if (!bytes) return [withoutZeros(text)];
  // What was added starts on the line that has the first zero. The byte before that zero may be this line's own end.
  const addedFrom = bytes.lastIndexOf("\n", Math.max(0, bytes.indexOf(0) - 2)) + 1;
  const littleEndian = [...new Set([0, addedFrom])].map((from) => bytes.toString("utf16le", from));
  return [withoutZeros(text), ...littleEndian, new TextDecoder("utf-16be").decode(bytes)];
}

/** Undefined if there is no such file. */
export type ReadText = (uri: URI) => Promise<string | undefined>;

export function textReader(remote?: Disk): ReadText {
  return async (uri) => {
    try {
      return await (uri.scheme === "file" ? localDisk : remote)?.read(uri);
    } catch (error) {
      return hasCode(error, "ENOENT", "EISDIR") ? undefined : UNREADABLE;
    }
  };
}

/** Outermost first. */
export function foldersAbove(uri: URI): URI[] {
  const folders: URI[] = [];
  let folder = uri;
  while (folder.path !== posix.dirname(folder.path)) {
    folder = Utils.dirname(folder);
    folders.unshift(folder);
  }
  return folders;
}

export function hasLocalRepository(folder: URI): boolean {
  return folder.scheme === "file" && existsSync(Utils.joinPath(folder, ".git").fsPath);
}

/** The root of the innermost repository on this machine that holds a folder. */
export function repositoryAround(folder: URI): URI | undefined {
  return [...foldersAbove(folder), folder].findLast(hasLocalRepository);
}

/** `path` is as a program on that machine would print it. */
export function resolvePath(folder: URI, path: string): URI {
  const slashed = path.replaceAll("\\", "/").replace(/^(?=[a-z]:\/)/i, "/");
  return Utils.resolvePath(folder, slashed);
}
