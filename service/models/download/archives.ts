// Parts of the product that are too large to ship with it. Each comes out of a package that has a pinned hash.
import { createWriteStream, existsSync } from "node:fs";
import { mkdir } from "node:fs/promises";
import { basename, join, resolve } from "node:path";
import { pipeline } from "node:stream/promises";
import { extract } from "tar";
import { globSync } from "tinyglobby";
import { openPromise as openZip } from "yauzl";
import { hasCode, messageOf, PilotlightError } from "../../base/errors";
import { Network } from "../../base/http";
import { lockDownload } from "../store/download-lock";
import { sha256Of } from "../store/hashes";
import { type OwnFiles, removeEmptyFolders } from "../store/own-files";
import { DISK_FAULTS, downloadFrom, type DownloadOptions } from "./download";
import type { HashedFile } from "./plan";
import { fetchCommandOf, type Package, sourceOf } from "./registry";

export interface Archive extends HashedFile {
  package: Package;
  /** By its path in the archive, the name that each wanted file is given. */
  entries: Record<string, string>;
}

export interface UnpackOptions extends DownloadOptions {
  /** Copies of the archives. With any, nothing is downloaded. */
  files?: string[];
  /** The command that takes such copies, for a remedy. */
  command: string;
}

export interface Removal {
  wasThere: boolean;
  /** What Pilotlight did not download, and so left. */
  kept: string[];
}

export function isUnpacked({ entries }: Archive, folder: string): boolean {
  return Object.values(entries).every((name) => existsSync(join(folder, name)));
}

export function bytesOf(archives: Archive[]): number {
  return archives.reduce((sum, { bytes }) => sum + bytes, 0);
}

/**
 * Each file appears in `folder` by rename, and only out of an archive with its hash. Progress counts all the archives.
 */
export async function unpackInto(
  folder: string,
  files: OwnFiles,
  archives: Archive[],
  options: UnpackOptions,
): Promise<void> {
  const partial = `${folder}.partial`;
  const copies = options.files && (await matchCopies(options.files, archives));
  try {
    for (const each of [partial, folder]) await mkdir(each, { recursive: true, mode: 0o700 });
    await using lock = await lockDownload(folder, options.signal);
    for (const [index, archive] of archives.entries()) {
      if (isUnpacked(archive, folder) || (copies && !copies.has(archive))) continue;
      const onProgress: DownloadOptions["onProgress"] = (phase, bytes, seconds) =>
        options.onProgress?.(phase, bytesOf(archives.slice(0, index)) + bytes, seconds);
      const entries = Object.entries(archive.entries).map(([entry, name]) => ({
        partFile: join(partial, basename(entry)),
        path: join(folder, name),
      }));
      const fetched = join(partial, `${archive.name}.part`);
      await files.expectFree(entries.map(({ path }) => path));
      await using reservation = await files.reserve([fetched, ...entries.map(({ partFile }) => partFile)], lock);
      const copy = copies?.get(archive);
      if (!copy) await download(archive, fetched, { ...options, onProgress, signal: lock.signal });

      const unpack = archive.package.registry === "npm" ? untar : unzip;
      await unpack(copy ?? fetched, Object.keys(archive.entries), partial);
      for (const { partFile, path } of entries) await files.install(partFile, path);
      await files.delete([fetched]);
    }
    // A run that was killed may have left some.
    await files.deleteOursAmong(globSync("*", { cwd: partial }).map((name) => join(partial, name)));
    await removeEmptyFolders([partial]);
  } catch (error) {
    if (options.signal?.aborted) throw options.signal.reason;
    if (!hasCode(error, ...DISK_FAULTS)) throw error;
    throw new PilotlightError("store-unusable", {
      problem: `Could not write to ${folder} (${messageOf(error)}).`,
      remedy: "Make room there, and try again.",
    });
  }
}

/** Deletes what was unpacked for any version, finished or not. */
export async function removeUnpacked(files: OwnFiles): Promise<Removal> {
  const list = (pattern: string, onlyDirectories: boolean = false): string[] =>
    globSync(pattern, { cwd: files.folder, onlyDirectories, expandDirectories: false }).map((place) =>
      resolve(files.folder, place),
    );
  const deletedBytes = await files.deleteOursAmong(list("*/*"));
  await removeEmptyFolders([...list("*", true).filter((folder) => !folder.endsWith(".lock")), files.folder]);
  return { wasThere: deletedBytes > 0, kept: list("**").filter((path) => !path.startsWith(files.receipts.folder)) };
}

async function download(archive: Archive, path: string, options: UnpackOptions): Promise<void> {
  await using network = new Network(process.env, options.signal);
  await downloadFrom(await sourceOf(archive, network, options), archive, path, options);
}

async function matchCopies(files: string[], archives: Archive[]): Promise<Map<Archive, string>> {
  const copies = new Map<Archive, string>();
  for (const file of files) {
    const refuse = (fault: string): PilotlightError =>
      new PilotlightError("bad-argument", {
        problem: `"${file}" ${fault}.`,
        remedy: `For this platform, the files come from ${archives.map((each) => `\`${fetchCommandOf(each.package)}\``).join(", ")}.`,
      });
    const hash = await sha256Of(file).catch((error: unknown) => {
      throw refuse(`cannot be read (${messageOf(error)})`);
    });
    const archive = archives.find(({ sha256 }) => sha256 === hash);
    if (!archive) throw refuse("does not match the pinned SHA-256 hash");
    copies.set(archive, file);
  }
  return copies;
}

async function untar(file: string, entries: string[], folder: string): Promise<void> {
  for (const entry of entries) {
    const strip = entry.split("/").length - 1;
    await extract({ file, cwd: folder, strip, strict: true, preserveOwner: false }, [entry]);
  }
}

async function unzip(file: string, entries: string[], folder: string): Promise<void> {
  const zip = await openZip(file);
  for await (const entry of zip.eachEntry()) {
    if (!entries.includes(entry.fileName)) continue;
    const output = createWriteStream(join(folder, basename(entry.fileName)), { flush: true });
    await pipeline(await zip.openReadStreamPromise(entry), output);
  }
}
