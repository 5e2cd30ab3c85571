// llama.vim names a file relative to a folder that it does not name. Ignore rules need the whole path.
import { isAbsolute } from "node:path";
import { LRUCache } from "lru-cache";
import { URI } from "vscode-uri";
import { localDisk, resolvePath } from "../privacy/files";
import { type Quote, QUOTED_FILES_MAX } from "../protocol/serving-schemas";
import { isInside } from "../workspace/workspace-folders";

const FILE_BYTES_MAX = 8 << 20;
/** The editor may yet save the text. */
const NOT_FOUND_MS = 2000;

/** Finds the files that quotes came from. */
export class QuotedFiles {
  /** A quote that has been found stays so, since the client goes on sending it after its file has changed. */
  private readonly known = new LRUCache<string, URI[]>({ max: QUOTED_FILES_MAX });

  /** Every file that it could be from. For a relative path the text must match too, as projects share many names. */
  async filesOf({ path, text }: Quote, folders: string[]): Promise<URI[]> {
    if (isAbsolute(path)) return [URI.file(path)];
    const key = [...folders, path, text].join("\0");
    const known = this.known.get(key);
    if (known) return known;

    const files: URI[] = [];
    for (const folder of folders.map((each) => URI.file(each))) {
      const file = resolvePath(folder, path);
      if (isInside(file, folder) && (await hasLinesOf(text, file).catch(() => false))) files.push(file);
    }
    this.known.set(key, files, files.length === 0 ? { ttl: NOT_FOUND_MS } : {});
    return files;
  }
}

/** By whole lines, so that a caller cannot read a file by guessing one character after another. */
async function hasLinesOf(text: string, file: URI): Promise<boolean> {
  if (((await localDisk.sizeOf(file)) ?? Infinity) > FILE_BYTES_MAX) return false;
  const saved = new Set(linesOf((await localDisk.read(file)) ?? ""));
  return linesOf(text).every((line) => saved.has(line));
}

function linesOf(text: string): string[] {
  return text.split("\n").flatMap((line) => line.trim() || []);
}
