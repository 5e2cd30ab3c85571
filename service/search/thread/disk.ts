// Looking at files and folders without following links. What a link leads to inside a tree is indexed under its own name.
import { opendirSync } from "node:fs";
import { join } from "node:path";
import { entryAt } from "../../base/private-folders";
import { INDEX_MAX } from "../limits";

export interface Listing {
  files: readonly string[];
  folders: readonly string[];
  isCutShort: boolean;
}

export const NOTHING_LISTED: Listing = { files: [], folders: [], isCutShort: false };

export function listFolder(path: string): Listing {
  const files: string[] = [];
  const folders: string[] = [];
  try {
    const folder = opendirSync(path);
    using _open = { [Symbol.dispose]: () => folder.closeSync() };
    for (let entry = folder.readSync(); entry; entry = folder.readSync()) {
      if (files.length + folders.length >= INDEX_MAX.files) return { files, folders, isCutShort: true };
      // Windows lists OneDrive's plain files and folders as links too.
      const kind = entry.isSymbolicLink() ? entryAt(join(path, entry.name)) : entry;
      if (kind?.isFile()) files.push(entry.name);
      if (kind?.isDirectory()) folders.push(entry.name);
    }
  } catch {
    return NOTHING_LISTED;
  }
  return { files: files.sort(), folders: folders.sort(), isCutShort: false };
}

/** Changes whenever the file does. Undefined if there is no such plain file. */
export function stampOf(path: string): number | undefined {
  const stats = entryAt(path);
  // A program can set the first time back, but not the second. The size is for a clock that is coarse.
  return stats?.isFile() ? stats.mtimeMs + stats.ctimeMs + stats.size * Math.PI : undefined;
}

/** Tells a folder from an earlier one of the same name. Undefined if there is no such plain folder. */
export function identityOf(path: string): string | undefined {
  const stats = entryAt(path);
  return stats?.isDirectory() ? `${stats.ino} ${stats.birthtimeMs}` : undefined;
}
