// llama.vim names a file relative to a folder that it does not name. The privacy policy needs the file itself.
import { isAbsolute } from "node:path";
import { LRUCache } from "lru-cache";
import { URI } from "vscode-uri";
import { localDisk, resolvePath, UNREADABLE } from "../privacy/files";
import type { FileToCheck } from "../privacy/policy";
import { countPrivateKeys } from "../privacy/secret-files";
import { type Quote, QUOTED_FILES_MAX } from "../protocol/serving-schemas";
import { isInside } from "../workspace/workspace-folders";

const FILE_BYTES_MAX = 8 << 20;
/** The editor may yet save the text. */
const NOT_FOUND_MS = 2000;

/** Finds the files that quotes came from. */
export class QuotedFiles {
  /** A quote that has been found stays so, since the client goes on sending it after its file has changed. */
  private readonly known = new LRUCache<string, FileToCheck[]>({ max: QUOTED_FILES_MAX });

  /** Every file that it could be from. */
  async filesOf(quote: Quote, folders: string[]): Promise<FileToCheck[]> {
    const key = [...folders, quote.path, quote.text].join("\0");
    const known = this.known.get(key);
    if (known) return known;
    const files = await find(
      quote,
      folders.map((folder) => URI.file(folder)),
    );
    this.known.set(key, files, files.length === 0 ? { ttl: NOT_FOUND_MS } : {});
    return files;
  }
}

/** For a relative path the text must match too, as projects share many names. */
async function find({ path, text }: Quote, folders: URI[]): Promise<FileToCheck[]> {
  const isServed = (file: URI): boolean => folders.some((folder) => isInside(file, folder));
  const candidates = isAbsolute(path)
    ? [URI.file(path)]
    : folders.map((each) => resolvePath(each, path)).filter(isServed);
  const files: FileToCheck[] = [];
  for (const file of candidates) {
    const saved = await textOf(file).catch(() => undefined);
    if (saved !== undefined && (isAbsolute(path) || hasLinesOf(text, saved)))
      files.push({ uri: file.toString(), holdsPrivateKey: countPrivateKeys(saved) > 0 });
  }
  return files;
}

/** Undefined if it cannot be searched for a key. */
async function textOf(file: URI): Promise<string | undefined> {
  if (((await localDisk.sizeOf(file)) ?? Infinity) > FILE_BYTES_MAX) return undefined;
  const text = await localDisk.read(file);
  return text?.includes(UNREADABLE) ? undefined : text;
}

/** By whole lines, so that a caller cannot read a file by guessing one character after another. */
function hasLinesOf(quoted: string, saved: string): boolean {
  const lines = new Set(linesOf(saved));
  return linesOf(quoted).every((line) => lines.has(line));
}

function linesOf(text: string): string[] {
  return text.split("\n").flatMap((line) => line.trim() || []);
}
