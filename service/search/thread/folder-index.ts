import { join } from "node:path";
import { URI, Utils } from "vscode-uri";
import { IgnoreFiles, OWN_FILE } from "../../privacy/ignore-files";
import { countPrivateKeys, hasSecretName } from "../../privacy/secret-files";
import type { Parsers } from "../../syntax/parsers";
import { readText } from "../text-files";
import { definitionsOf } from "./definitions";
import { identityOf, listFolder, NOTHING_LISTED, stampOf } from "./disk";
import { FileTable, type IndexedFile } from "./file-table";
import { wordsOfFile } from "./file-words";
import { Watching } from "./watching";
import { isFileWorthIndexing, isFolderWorthIndexing, isProject, isTextWorthIndexing } from "./worth-indexing";

interface Folder {
  /** When it changes, the watcher is still on the old folder. */
  identity?: string;
  /** By name. One that is not worth indexing has no words, so that it is not read again. */
  files: Map<string, IndexedFile>;
  subfolders: string[];
}

export interface Surroundings {
  parsers: Parsers;
  hasRoomFor(what: "files" | "folders", index: FolderIndex): boolean;
  /** There is new work for `steps`. */
  onChange(): void;
}

/** Keeps the index of one tree in step with the disk. A folder's path is relative, and ends with a slash or is empty. */
export class FolderIndex implements Disposable {
  readonly table = new FileTable();
  /** Whether it has been complete once, so that what is left to do is only changes. */
  isBuilt = false;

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
    this.isBuilt ||= this.isComplete;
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
    const identity = identityOf(join(this.root, path.slice(0, -1)));
    const isReplaced = identity !== folder.identity;
    folder.identity = identity;
    // Before it is listed, so that no change falls between the two.
    if (isReplaced && identity !== undefined) this.watching.add(path);

    const listing = identity === undefined ? NOTHING_LISTED : listFolder(join(this.root, path));
    if (listing.isCutShort) this.cutShort.add(path);
    const uri = Utils.joinPath(this.uri, path.slice(0, -1));
    const ignoreMatchOf = await (this.ignoreFiles ??= new IgnoreFiles()).judgeIn(uri, this.uri);
    const subfolders = listing.folders
      .filter((name) => isFolderWorthIndexing(name) && !ignoreMatchOf(`${name}/`))
      .map((name) => `${path}${name}/`);
    this.setSubfolders(path, folder, subfolders, isDeep || isReplaced);

    const gone = new Set(folder.files.keys());
    for (const name of listing.files.filter(isFileWorthIndexing)) {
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
    folder.subfolders = [];
    for (const subfolder of subfolders) {
      const isNew = !this.folders.has(subfolder);
      if (isNew && !this.surroundings.hasRoomFor("folders", this)) {
        this.cutShort.add(path);
        continue;
      }
      if (isNew) this.folders.set(subfolder, { files: new Map(), subfolders: [] });
      if (isNew || isDeep) this.toVisit.set(subfolder, true);
      folder.subfolders.push(subfolder);
    }
  }

  private async update(path: string, folder: Folder, name: string): Promise<void> {
    const fullPath = join(this.root, path, name);
    const stamp = stampOf(fullPath);
    const wasIndexed = folder.files.has(name);
    if (stamp === folder.files.get(name)?.stamp) return;
    this.forgetFile(folder, name);
    if (stamp === undefined) return;
    if (!wasIndexed && !this.surroundings.hasRoomFor("files", this)) return void this.cutShort.add(path);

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
