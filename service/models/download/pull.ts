import { createHash } from "node:crypto";
import { statfs } from "node:fs/promises";
import { basename, join, resolve } from "node:path";
import { globSync } from "tinyglobby";
import { formatBytes } from "../../base/bytes";
import { hasCode, messageOf, PilotlightError } from "../../base/errors";
import type { PullProgress } from "../../protocol/models";
import { downloadBytesOf } from "../catalogue";
import { convertSmolLm } from "../gguf/convert";
import { shardsOf } from "../gguf/shards";
import { LOCK_STALE_MS, lockDownload } from "../store/download-lock";
import { type OwnFiles, removeEmptyFolders } from "../store/own-files";
import {
  EDITION_DIGITS,
  EDITION_GLOB,
  type ModelStore,
  predatesReceipts,
  totalSizeOf,
  type PartialDownload,
} from "../store/store";
import { DISK_FAULTS, downloadFile } from "./download";
import type { Hub } from "./hub";
import type { DownloadPlan } from "./plan";

/** Filling a disk to the last byte breaks other programs. */
const SPARE_BYTES = 64 << 20;
/** Q8_0 against 16-bit weights. */
const CONVERTED_SHARE = 0.55;

export interface PullOptions {
  hub: Hub;
  /** Download it even if it is installed. */
  force?: boolean;
  signal?: AbortSignal;
  onProgress: (progress: Omit<PullProgress, "secondsLeft">, waitSeconds?: number) => void;
}

/** The files of a download in progress. Their names do not end in .gguf, so nothing takes one for a model. */
interface PartFiles {
  folder: string;
  /** One for each of the plan's files. */
  fetched: string[];
  /** What becomes the model's shards, in order. */
  finished: string[];
  all: string[];
}

/** Installs a model by rename, so its path never names a partial file and a running engine keeps the old one. */
export async function pullModel(
  plan: DownloadPlan,
  store: ModelStore,
  options: PullOptions,
): Promise<{ path: string; wasThere: boolean }> {
  const files = store.filesIn();
  const path = join(store.folder, plan.place);
  const partial = store.partialFolder(plan.name);
  const parts = partFilesOf(plan, partial);
  const totalBytes = downloadBytesOf(plan);
  const reportOthersProgress = (): void =>
    options.onProgress({ phase: "join", bytes: Math.min(totalSizeOf(parts.fetched), totalBytes), totalBytes });
  try {
    store.prepareToWrite();
    await using lock = await lockDownload(partial, options.signal, reportOthersProgress);
    await adoptEarlierWork(plan, parts, store, lock.signal);
    const installed = options.force ? undefined : await store.findDownload(plan.place, lock.signal);
    if (installed) return { path: installed, wasThere: true };
    await files.expectFree(shardsOf(path), lock.signal);

    await deletePartFiles(files, partial, parts.all);
    await using reservation = await files.reserve(parts.all, lock);
    await checkSpace(plan, parts, store);
    await fetchAndConvert(plan, parts, { ...options, signal: lock.signal });
    lock.signal.throwIfAborted();
    await install(plan, parts, path, files);
    await deletePartFiles(files, partial);
    return { path, wasThere: false };
  } catch (error) {
    if (options.signal?.aborted) throw options.signal.reason;
    if (!hasCode(error, ...DISK_FAULTS)) throw error;
    throw new PilotlightError("store-unusable", {
      problem: `Could not write to ${store.folder} (${messageOf(error)}).`,
      remedy: 'Make room there and try again, or set "models.directory" to another folder.',
    });
  }
}

/** Resolves to the size of what was deleted. */
export async function removePartial({ folder, files }: PartialDownload): Promise<number> {
  await using lock = await lockDownload(folder, AbortSignal.timeout(LOCK_STALE_MS + 2000)).catch((error: unknown) => {
    if (!(error instanceof Error && error.name === "AbortError")) throw error;
    throw new PilotlightError("busy", {
      problem: "That model is being downloaded.",
      remedy: "Cancel the download first.",
    });
  });
  return await deletePartFiles(files, folder);
}

/** Part files are filed under their hashes, so those of a file that has since changed are dropped, not continued. */
function partFilesOf({ files, format }: DownloadPlan, partial: string): PartFiles {
  const edition = createHash("sha256")
    .update(files.map(({ sha256 }) => sha256).join())
    .digest("hex")
    .slice(0, EDITION_DIGITS);
  const folder = join(partial, edition);
  const fetched = files.map(({ name }) => join(folder, basename(name).replace(/\.gguf$/i, ".part")));
  const finished = format === "gguf" ? fetched : [join(folder, "converted.part")];
  return { folder, fetched, finished, all: [...new Set([...fetched, ...finished])] };
}

/**
 * The first release wrote no receipts. Its models are recognised by their hashes, and its part files by their folder.
 */
async function adoptEarlierWork(
  plan: DownloadPlan,
  parts: PartFiles,
  store: ModelStore,
  signal: AbortSignal,
): Promise<void> {
  if (predatesReceipts(store.folder)) {
    for (const partFile of parts.all) await store.filesIn().adopt(partFile, { kind: "growing" });
  }
  if (plan.format !== "gguf") return;
  for (const folder of store.folders.filter(predatesReceipts)) {
    const shards = shardsOf(join(folder, plan.place));
    for (const [index, { bytes, sha256 }] of plan.files.entries()) {
      await store.filesIn(folder).adopt(shards[index] ?? "", { kind: "whole", bytes, sha256 }, signal);
    }
  }
}

/** Resolves to their size. Whatever else is in the folder stays. */
async function deletePartFiles(files: OwnFiles, partial: string, except: string[] = []): Promise<number> {
  const editions = globSync(EDITION_GLOB, { cwd: partial, onlyDirectories: true, expandDirectories: false });
  const found = globSync("*/*", { cwd: partial, expandDirectories: false }).map((place) => join(partial, place));
  const bytes = await files.deleteOursAmong(found.filter((path) => !except.includes(path)));
  await removeEmptyFolders([...editions.map((edition) => resolve(partial, edition)), partial]);
  return bytes;
}

async function checkSpace(plan: DownloadPlan, parts: PartFiles, store: ModelStore): Promise<void> {
  const { bavail, bsize } = await statfs(parts.folder);
  const needed = downloadBytesOf(plan) * (plan.format === "gguf" ? 1 : 1 + CONVERTED_SHARE) - totalSizeOf(parts.all);
  if (needed + SPARE_BYTES <= bavail * bsize) return;
  throw new PilotlightError("store-unusable", {
    problem: `${plan.name} needs ${formatBytes(needed + SPARE_BYTES)} of disk space in ${store.folder}, and ${formatBytes(bavail * bsize)} is free.`,
    remedy: 'Make room there, or set "models.directory" to another folder.',
  });
}

async function fetchAndConvert(
  plan: DownloadPlan,
  parts: PartFiles,
  { hub, signal, onProgress }: PullOptions,
): Promise<void> {
  const totalBytes = downloadBytesOf(plan);
  let doneBytes = 0;
  for (const [index, file] of plan.files.entries()) {
    await downloadFile(plan, file, parts.fetched[index] ?? "", {
      hub,
      signal,
      onProgress: (phase, bytes, seconds) => onProgress({ phase, bytes: doneBytes + bytes, totalBytes }, seconds),
    });
    doneBytes += file.bytes;
  }
  if (plan.format === "gguf") return;

  onProgress({ phase: "convert", bytes: totalBytes, totalBytes });
  await convertSmolLm(parts.folder, parts.finished[0] ?? "");
}

/** The first shard is deleted first and installed last, so old and new shards are never taken for one model. */
async function install(plan: DownloadPlan, { finished }: PartFiles, path: string, files: OwnFiles): Promise<void> {
  const shards = shardsOf(path);
  await files.expectFree(shards);
  if (shards.length > 1) await files.delete([path]);
  for (const [index, shard] of [...shards.entries()].reverse()) {
    await files.install(finished[index] ?? "", shard, plan.format === "gguf" ? plan.files[index]?.sha256 : undefined);
  }
}
