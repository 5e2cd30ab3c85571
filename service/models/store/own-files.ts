// The files that Pilotlight downloaded into a folder, which may hold the user's things too. Every deletion and
// overwrite goes through `OwnFiles.change`, which asks for a receipt or a pinned hash. A path alone proves nothing.
import type { Stats } from "node:fs";
import { mkdir, rename, rm, rmdir, stat } from "node:fs/promises";
import { dirname, relative } from "node:path";
import { entryAt } from "../../base/private-folders";
import type { DownloadLock } from "./download-lock";
import { sha256Of } from "./hashes";
import { inTheWay } from "./in-the-way";
import { whenUnlocked } from "./locked-files";
import { type RecordedContent, Receipts } from "./receipts";

const PAUSED_HASH_BYTES = 1 << 20;

/** What a release that kept no receipts put at some place, as far as that is known. */
export interface PinnedFile {
  bytes?: number;
  sha256?: string;
}

export class OwnFiles {
  readonly receipts: Receipts;
  /** By `identityOf`, so that a command reads gigabytes only once. */
  private readonly hashes = new Map<string, string>();

  constructor(
    readonly folder: string,
    private readonly pinAt: (place: string) => PinnedFile | undefined = () => undefined,
  ) {
    this.receipts = new Receipts(folder);
  }

  /** Goes by size alone, so it is quick enough for a listing. It may be wrongly true, but never wrongly false. */
  seemsOurs(path: string): boolean {
    const entry = entryAt(path);
    const fits = (expected: RecordedContent | PinnedFile): boolean =>
      !("bytes" in expected) || expected.bytes === entry?.size;
    return entry?.isFile() === true && (this.receipts.read(path) ?? this.pinsFor(path)).some(fits);
  }

  async areOurs(paths: string[], signal?: AbortSignal): Promise<boolean> {
    if (!paths.every((path) => this.seemsOurs(path))) return false;
    for (const path of paths) if (!(await this.match(path, this.expectedAt(path), signal))) return false;
    return true;
  }

  /** Throws unless each path is vacant or ours. */
  async expectFree(paths: string[], signal?: AbortSignal): Promise<void> {
    for (const path of paths) if (entryAt(path) && !(await this.areOurs([path], signal))) throw inTheWay(path);
  }

  /** Gives a receipt to a file from before there were any, if it holds `content`. */
  async adopt(path: string, content: RecordedContent, signal?: AbortSignal): Promise<void> {
    if (!this.receipts.read(path) && (await this.match(path, [content], signal))) this.receipts.write(path, [content]);
  }

  /**
   * Makes these part files ours to write to. When the scope ends, those that are left are recorded as they then are.
   */
  async reserve(partFiles: string[], lock: DownloadLock): Promise<AsyncDisposable> {
    // Writing to a file with a second name would change that one too.
    await this.delete(partFiles.filter((partFile) => (entryAt(partFile)?.nlink ?? 0) > 1));
    await this.change(partFiles, async () => {
      for (const partFile of partFiles) {
        await mkdir(dirname(partFile), { recursive: true });
        this.receipts.write(partFile, [{ kind: "growing" }]);
      }
    });
    return {
      [Symbol.asyncDispose]: async () => {
        if (lock.isLost()) return;
        // On a full disk a part file keeps the receipt that it has, and the download's own error is the one to tell.
        for (const partFile of partFiles) await this.pause(partFile).catch(() => undefined);
      },
    };
  }

  /**
   * Renames a file of ours into place. The receipt goes first and covers old and new, since a kill may leave either.
   */
  async install(from: string, to: string, sha256?: string): Promise<void> {
    const { size } = await stat(from);
    const arriving: RecordedContent = { kind: "whole", bytes: size, sha256: sha256 ?? (await sha256Of(from)) };
    const leaving = await this.match(to, this.expectedAt(to));
    await mkdir(dirname(to), { recursive: true });
    await this.change([from, to], () => {
      this.receipts.write(to, leaving ? [leaving, arriving] : [arriving]);
      return rename(from, to);
    });
    this.receipts.drop(from);
  }

  /** Deletes them in order. If any that exists is not ours, it throws and deletes none. */
  async delete(paths: string[]): Promise<void> {
    await this.expectFree(paths);
    for (const path of paths) {
      await this.change([path], () => rm(path, { force: true }));
      this.receipts.drop(path);
    }
  }

  /** Deletes those of `paths` that are ours, and resolves to their size. */
  async deleteOursAmong(paths: string[]): Promise<number> {
    let bytes = 0;
    for (const path of paths) {
      if (!(await this.areOurs([path]))) continue;
      bytes += entryAt(path)?.size ?? 0;
      await this.delete([path]);
    }
    return bytes;
  }

  /** Runs `act` only if each path is vacant or ours. That is checked just before it, and again before each retry. */
  private change(paths: string[], act: () => Promise<void>): Promise<void> {
    return whenUnlocked(paths.at(-1) ?? this.folder, async () => {
      await this.expectFree(paths);
      await act();
    });
  }

  private async pause(partFile: string): Promise<void> {
    if (entryAt(partFile)?.size === 0) await this.deleteOursAmong([partFile]);
    const entry = entryAt(partFile);
    if (!entry?.isFile()) return this.receipts.drop(partFile);
    const sha256 = await sha256Of(partFile, undefined, PAUSED_HASH_BYTES);
    this.receipts.write(partFile, [{ kind: "paused", bytes: entry.size, sha256 }]);
  }

  private expectedAt(path: string): RecordedContent[] {
    const pinned = ({ sha256 }: PinnedFile): RecordedContent[] =>
      sha256 ? [{ kind: "whole", bytes: entryAt(path)?.size ?? 0, sha256 }] : [];
    return this.receipts.read(path) ?? this.pinsFor(path).flatMap(pinned);
  }

  private pinsFor(path: string): PinnedFile[] {
    const pin = this.pinAt(relative(this.folder, path));
    return pin ? [pin] : [];
  }

  /** Which of `contents` the file holds. We make no links, so one is the user's whatever it leads to. */
  private async match(
    path: string,
    contents: RecordedContent[],
    signal?: AbortSignal,
  ): Promise<RecordedContent | undefined> {
    const entry = entryAt(path);
    if (!entry?.isFile()) return undefined;
    for (const content of contents) {
      if (content.kind === "growing") return content;
      if (content.bytes !== entry.size) continue;
      const sha256 = await (content.kind === "whole"
        ? this.hashOf(path, entry, signal)
        : sha256Of(path, signal, PAUSED_HASH_BYTES));
      // Hashing takes long enough for the file to be replaced meanwhile.
      if (sha256 === content.sha256 && identityOf(entryAt(path)) === identityOf(entry)) return content;
    }
    return undefined;
  }

  private async hashOf(path: string, entry: Stats, signal?: AbortSignal): Promise<string> {
    const key = `${identityOf(entry)} ${path}`;
    const sha256 = this.hashes.get(key) ?? (await sha256Of(path, signal));
    this.hashes.set(key, sha256);
    return sha256;
  }
}

/** Removes them in order. The system refuses a folder that holds anything, so nothing can be lost. */
export async function removeEmptyFolders(folders: string[]): Promise<void> {
  // Windows would take a link to a folder for an empty one.
  for (const folder of folders) if (entryAt(folder)?.isDirectory()) await rmdir(folder).catch(() => undefined);
}

function identityOf(entry: Stats | undefined): string {
  return [entry?.dev, entry?.ino, entry?.size, entry?.ctimeMs].join(":");
}
