import type { Definition } from "./definitions";
import { type FileKind, kindOf } from "./file-kinds";
import type { FileWords } from "./file-words";
import { Store } from "./store";

export interface IndexedFile {
  id: number;
  /** Relative to the root. It ends with a slash, or is empty. */
  folder: string;
  name: string;
  kind: FileKind;
  /** Changes whenever the file does. */
  stamp: number;
  /** How many words it has. */
  length: number;
}

/** The files of one index, with their words. */
export class FileTable implements Disposable {
  readonly store = new Store();
  count = 0;
  totalLength = 0;

  private readonly files: (IndexedFile | undefined)[] = [];
  private readonly freeIds: number[] = [];

  /** Every id is less than this. */
  get idLimit(): number {
    return this.files.length;
  }

  get(id: number): IndexedFile | undefined {
    return this.files[id];
  }

  add(
    place: Omit<IndexedFile, "id" | "kind" | "length">,
    words: FileWords,
    definitions: readonly Definition[],
  ): IndexedFile {
    const id = this.freeIds.pop() ?? this.files.length;
    const { folder, name, stamp } = place;
    const file = { id, folder, name, kind: kindOf(folder + name), stamp, length: words.length };
    this.store.add(id, words.terms, definitions);
    this.files[id] = file;
    this.count++;
    this.totalLength += file.length;
    return file;
  }

  remove({ id, length }: IndexedFile): void {
    this.store.remove(id);
    this.files[id] = undefined;
    this.freeIds.push(id);
    this.count--;
    this.totalLength -= length;
  }

  [Symbol.dispose](): void {
    this.store[Symbol.dispose]();
  }
}
