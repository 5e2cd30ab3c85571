// The few things that the policy reads, on this machine or through the client on another.
import { existsSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { posix } from "node:path";
import { type URI, Utils } from "vscode-uri";
import { hasCode } from "../protocol/errors";

/** What a file that is there, and cannot be read, is taken to hold. UTF-16 text is full of it. */
export const UNREADABLE = "\0";

export interface RemoteFiles {
  isAvailable: () => boolean;
  /** Resolves to undefined if there is no such file. */
  read: (uri: URI) => Promise<string | undefined>;
}

/** Undefined if there is no such file. */
export type ReadText = (uri: URI) => Promise<string | undefined>;

export function textReader(remote?: RemoteFiles): ReadText {
  return async (uri) => {
    try {
      if (uri.scheme !== "file") return await remote?.read(uri);
      // Most are absent, and an exception costs more than the rest of a key's checks.
      return existsSync(uri.fsPath) ? new TextDecoder().decode(await readFile(uri.fsPath)) : undefined;
    } catch (error) {
      return hasCode(error, "ENOENT", "EISDIR") ? undefined : UNREADABLE;
    }
  };
}

/** Outermost first. */
export function foldersAbove(uri: URI): URI[] {
  const folders: URI[] = [];
  for (let at = uri; at.path !== posix.dirname(at.path); folders.unshift((at = Utils.dirname(at))));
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
