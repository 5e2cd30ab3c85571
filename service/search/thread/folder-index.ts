import { type Dirent, lstatSync, readdirSync, type Stats } from "node:fs";
import { join } from "node:path";
import { URI, Utils } from "vscode-uri";
import { IgnoreFiles, OWN_FILE } from "../../privacy/ignore-files";
import { countPrivateKeys, hasSecretName } from "../../privacy/secret-files";
import type { Parsers } from "../../syntax/parsers";
import type { IndexSize } from "../limits";
import { readText } from "../text-files";
import { definitionsOf } from "./definitions";
import { FileTable, type IndexedFile } from "./file-table";
import { wordsOfFile } from "./file-words";
import { Watching } from "./watching";
import { isFileWorthIndexing, isFolderWorthIndexing, isProject, isTextWorthIndexing } from "./worth-indexing";

interface Folder {
  /** Tells a folder from an earlier one of the same name, which its watcher would still be on. */
  identity?: string;
  /** By name. One that is not worth indexing has no words, so that it is not read again. */
  files: Map<string, IndexedFile>;
  subfolders: string[];
}

export interface Surroundings {
  parsers: Parsers;
  /** Whether the indexes together may take one more of these. */
  hasRoomFor(what: keyof Omit<IndexSize, "bytes">): boolean;
  /** There is new work for `steps`. */
  onChange(): void;
}

/** Keeps the index of one tree in step with the disk. A folder's path is relative, and ends with a slash or is empty. */
export class FolderIndex implements Disposable {
  readonly table = new FileTable();
  /** The folders to look at, and for each whether to go on into the subfolders that are known already. */
  private readonly toVisit = new Map<string, boolean>();
  /** The same for no known reason, so the index counts as complete meanwhile. */
  private readonly toSweep = new Set<string>();
  private readonly folders = new Map<string, Folder>();
  /** Those of which something was left out for lack of room. */
  private readonly cutShort = new Set<string>();
  private readonly watching: Watching;
  private readonly uri: URI;
  /** It trusts what it has read for a moment, so each change drops it. */
  private ignoreFiles?: IgnoreFiles;
  private visit?: { steps: AsyncGenerator<void>; isSweep: boolean };

  constructor(
    readonly root: string,
    private readonly surroundings: Surroundings,
  ) {
    this.uri = URI.file(root);
    this.watching = new Watching(root, (folder, name) => this.noteChange(folder, name));
    if (isProject(root)) this.toVisit.set("", true);
    else this.cutShort.add("");
  }

  get isComplete(): boolean {
    return this.toVisit.size === 0 && this.visit?.isSweep !== false;
  }

  get hasWork(): boolean {
    return this.toVisit.size + this.toSweep.size > 0 || this.visit !== undefined;
  }

  get isTruncated(): boolean {
    return this.cutShort.size > 0;
  }

  get folderCount(): number {
    return this.folders.size;
  }

  fileAt(path: string): IndexedFile | undefined {
    const nameStart = path.lastIndexOf("/") + 1;
    return this.folders.get(path.slice(0, nameStart))?.files.get(path.slice(nameStart));
  }

  /** Looks at everything again, for what no watcher reports: a network drive, or an ignore file outside the tree. */
  sweep(): void {
    if (!this.hasWork) for (const path of this.folders.keys()) this.toSweep.add(path);
  }

  /** Lists one folder or reads one file. */
  async step(): Promise<void> {
    this.visit ??= this.nextVisit();
    if ((await this.visit?.steps.next())?.done) this.visit = undefined;
  }

  noteChange(folder: string, name?: string): void {
    if (!this.folders.has(folder)) return;
    this.ignoreFiles = undefined;
    const reachesDown = name === undefined || name === ".gitignore" || name === OWN_FILE;
    this.toVisit.set(folder, reachesDown || this.toVisit.get(folder) === true);
    this.surroundings.onChange();
  }

  [Symbol.dispose](): void {
    this.watching[Symbol.dispose]();
    this.table[Symbol.dispose]();
  }

  /** The nearest to the top come first, so a tree that is past the limits keeps those. */
  private nextVisit(): typeof this.visit {
    for (const [path, isDeep] of this.toVisit) {
      this.toVisit.delete(path);
      return { steps: this.stepsOfVisit(path, isDeep), isSweep: false };
    }
    for (const path of this.toSweep) {
      this.toSweep.delete(path);
      return { steps: this.stepsOfVisit(path, false), isSweep: true };
    }
    return undefined;
  }

  private async *stepsOfVisit(path: string, isDeep: boolean): AsyncGenerator<void> {
    const folder: Folder = this.folders.get(path) ?? { files: new Map(), subfolders: [] };
    this.folders.set(path, folder);
    this.cutShort.delete(path);
    // The root is a real path, and a folder below it may have become a link since it was listed.
    const stats = statsOf(join(this.root, path.slice(0, -1)));
    const identity = stats?.isDirectory() ? `${stats.ino} ${stats.birthtimeMs}` : undefined;
    // Before it is listed, so that no change falls between the two.
    if (identity !== folder.identity) this.watching.add(path);
    const isReplaced = identity !== folder.identity;
    folder.identity = identity;

    const entries = identity === undefined ? [] : entriesOf(join(this.root, path));
    const uri = Utils.joinPath(this.uri, path.slice(0, -1));
    const ignoreMatchOf = await (this.ignoreFiles ??= new IgnoreFiles()).judgeIn(uri, this.uri);
    // A link is neither a file nor a folder here. What it leads to inside the tree is indexed under its own name.
    const subfolders = entries
      .filter((entry) => entry.isDirectory() && isFolderWorthIndexing(entry.name) && !ignoreMatchOf(`${entry.name}/`))
      .map(({ name }) => `${path}${name}/`);
    this.setSubfolders(path, folder, subfolders, isDeep || isReplaced);

    const gone = new Set(folder.files.keys());
    for (const { name } of entries.filter((entry) => entry.isFile() && isFileWorthIndexing(entry.name))) {
      yield;
      if (ignoreMatchOf(name) || hasSecretName(`${uri.path}/${name}`, [])) continue;
      gone.delete(name);
      await this.update(path, folder, name);
    }
    for (const name of gone) this.forgetFile(folder, name);
  }

  private setSubfolders(path: string, folder: Folder, subfolders: string[], isDeep: boolean): void {
    const present = new Set(subfolders);
    for (const earlier of folder.subfolders) if (!present.has(earlier)) this.forgetFolder(earlier);
    folder.subfolders = subfolders.filter((subfolder) => {
      const isNew = !this.folders.has(subfolder);
      if (isNew && !this.surroundings.hasRoomFor("folders")) return !this.cutShort.add(path);
      if (isNew) this.folders.set(subfolder, { files: new Map(), subfolders: [] });
      if (isNew || isDeep) this.toVisit.set(subfolder, true);
      return true;
    });
  }

  private async update(path: string, folder: Folder, name: string): Promise<void> {
    const fullPath = join(this.root, path, name);
    const stamp = stampOf(fullPath);
    const wasIndexed = folder.files.has(name);
    if (stamp === folder.files.get(name)?.stamp) return;
    this.forgetFile(folder, name);
    if (stamp === undefined) return;
    if (!wasIndexed && !this.surroundings.hasRoomFor("files")) return void this.cutShort.add(path);

    const text = readText(fullPath);
    const isWanted = text !== undefined && isTextWorthIndexing(text) && countPrivateKeys(text) === 0;
    const definitions = isWanted ? await definitionsOf(name, text, this.surroundings.parsers) : [];
    const words = isWanted ? wordsOfFile(path + name, text, definitions) : { terms: [], length: 0 };
    folder.files.set(name, this.table.add({ folder: path, name, stamp }, words, definitions));
  }

  private forgetFile(folder: Folder, name: string): void {
    const file = folder.files.get(name);
    if (file) this.table.remove(file);
    folder.files.delete(name);
  }

  private forgetFolder(path: string): void {
    const folder = this.folders.get(path);
    if (!folder) return;
    for (const name of folder.files.keys()) this.forgetFile(folder, name);
    for (const subfolder of folder.subfolders) this.forgetFolder(subfolder);
    for (const known of [this.folders, this.toVisit, this.toSweep, this.cutShort]) known.delete(path);
    this.watching.remove(path);
  }
}

/** Undefined if there is no such plain file. */
export function stampOf(path: string): number | undefined {
  const stats = statsOf(path);
  // A program can set the first time back, but not the second. The size is for a clock that is coarse.
  return stats?.isFile() ? stats.mtimeMs + stats.ctimeMs + stats.size * Math.PI : undefined;
}

function statsOf(path: string): Stats | undefined {
  try {
    return lstatSync(path);
  } catch {
    return undefined;
  }
}

function entriesOf(folder: string): Dirent[] {
  try {
    return readdirSync(folder, { withFileTypes: true });
  } catch {
    return [];
  }
}
