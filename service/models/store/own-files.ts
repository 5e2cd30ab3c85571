// The files that Pilotlight downloaded into a folder, which may hold the user's things too. Every deletion and
// overwrite goes through `OwnFiles.change`, which asks for a receipt or a pinned hash. A path alone proves nothing.
import type { Stats } from "node:fs";
import { mkdir, rename, rm, rmdir, stat } from "node:fs/promises";
import { dirname, relative } from "node:path";
import { entryAt } from "../../base/private-folders";
import { sha256Of } from "./hashes";
import { inTheWay } from "./in-the-way";
import { whenUnlocked } from "./locked-files";
import { type Content, Receipts } from "./receipts";
import type { Turn } from "./turns";

const PAUSED_HASH_BYTES = 1 << 20;

/** What a release that kept no receipts put at some place, as far as that is known. */
export interface Pin {
  bytes?: number;
  sha256?: string;
}

export class OwnFiles {
  readonly receipts: Receipts;
  /** By `identityOf`, so that a command reads gigabytes only once. */
  private readonly hashes = new Map<string, string>();

  constructor(
    readonly folder: string,
    private readonly pinAt: (place: string) => Pin | undefined = () => undefined,
  ) {
    this.receipts = new Receipts(folder);
  }

  /** A guess by size, quick enough for a listing. It is true of every file of which `areOurs` is. */
  seemsOurs(path: string): boolean {
    const entry = entryAt(path);
    const fits = (claim: Content | Pin): boolean => !("bytes" in claim) || claim.bytes === entry?.size;
    return entry?.isFile() === true && (this.receipts.read(path) ?? this.pinsFor(path)).some(fits);
  }

  async areOurs(paths: string[], signal?: AbortSignal): Promise<boolean> {
    if (!paths.every((path) => this.seemsOurs(path))) return false;
    for (const path of paths) if (!(await this.match(path, this.claimsTo(path), signal))) return false;
    return true;
  }

  /** Throws unless each path is vacant or ours. */
  async expectFree(paths: string[], signal?: AbortSignal): Promise<void> {
    for (const path of paths) if (entryAt(path) && !(await this.areOurs([path], signal))) throw inTheWay(path);
  }

  /** Gives a receipt to a file from before there were any, if it holds `content`. */
  async adopt(path: string, content: Content, signal?: AbortSignal): Promise<void> {
    if (!this.receipts.read(path) && (await this.match(path, [content], signal))) this.receipts.write(path, [content]);
  }

  /** Makes these drafts ours to write to. When the scope ends, those that are left are recorded as they then are. */
  async reserve(drafts: string[], turn: Turn): Promise<AsyncDisposable> {
    // Writing to a file with a second name would change that one too.
    await this.delete(drafts.filter((draft) => (entryAt(draft)?.nlink ?? 0) > 1));
    await this.change(drafts, async () => {
      for (const draft of drafts) {
        await mkdir(dirname(draft), { recursive: true });
        this.receipts.write(draft, [{ kind: "growing" }]);
      }
    });
    return {
      [Symbol.asyncDispose]: async () => {
        if (turn.isLost()) return;
        // On a full disk a draft keeps the receipt that it has, and the download's own error is the one to tell.
        for (const draft of drafts) await this.pause(draft).catch(() => undefined);
      },
    };
  }

  /** Renames a file of ours into place. The receipt goes first and covers old and new, since a kill may leave either. */
  async install(from: string, to: string, sha256?: string): Promise<void> {
    const { size } = await stat(from);
    const arriving: Content = { kind: "whole", bytes: size, sha256: sha256 ?? (await sha256Of(from)) };
    const leaving = await this.match(to, this.claimsTo(to));
    await mkdir(dirname(to), { recursive: true });
    await this.change([from, to], () => {
      this.receipts.write(to, leaving ? [leaving, arriving] : [arriving]);
      return rename(from, to);
    });
    this.receipts.drop(from);
  }

  /** In order, and none unless all that are there are ours. */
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

  /** The guarantee, checked last and before each try: `act` touches only what is vacant or ours. */
  private change(paths: string[], act: () => Promise<void>): Promise<void> {
    return whenUnlocked(paths.at(-1) ?? this.folder, async () => {
      await this.expectFree(paths);
      await act();
    });
  }

  private async pause(draft: string): Promise<void> {
    if (entryAt(draft)?.size === 0) await this.deleteOursAmong([draft]);
    const entry = entryAt(draft);
    if (!entry?.isFile()) return this.receipts.drop(draft);
    const sha256 = await sha256Of(draft, undefined, PAUSED_HASH_BYTES);
    this.receipts.write(draft, [{ kind: "paused", bytes: entry.size, sha256 }]);
  }

  private claimsTo(path: string): Content[] {
    const pinned = ({ sha256 }: Pin): Content[] =>
      sha256 ? [{ kind: "whole", bytes: entryAt(path)?.size ?? 0, sha256 }] : [];
    return this.receipts.read(path) ?? this.pinsFor(path).flatMap(pinned);
  }

  private pinsFor(path: string): Pin[] {
    const pin = this.pinAt(relative(this.folder, path));
    return pin ? [pin] : [];
  }

  /** Which of `contents` the file holds. We make no links, so one is the user's whatever it leads to. */
  private async match(path: string, contents: Content[], signal?: AbortSignal): Promise<Content | undefined> {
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

/** In order. The system refuses one that holds anything, so nothing can be lost. */
export async function removeEmptyFolders(folders: string[]): Promise<void> {
  // Windows would take a link to a folder for an empty one.
  for (const folder of folders) if (entryAt(folder)?.isDirectory()) await rmdir(folder).catch(() => undefined);
}

function identityOf(entry: Stats | undefined): string {
  return [entry?.dev, entry?.ino, entry?.size, entry?.ctimeMs].join(":");
}
