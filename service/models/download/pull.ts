import { createHash } from "node:crypto";
import { statfs } from "node:fs/promises";
import { basename, join, resolve } from "node:path";
import { globSync } from "tinyglobby";
import { hasCode, messageOf, PilotlightError } from "../../base/errors";
import { formatBytes } from "../../base/bytes";
import type { PullProgress } from "../../protocol/models";
import { downloadBytesOf } from "../catalogue";
import { convertSmolLm } from "../gguf/convert";
import { DISK_FAULTS, downloadFile } from "./download";
import type { Hub } from "./hub";
import type { Order } from "./orders";
import { type OwnFiles, removeEmptyFolders } from "../store/own-files";
import { shardsOf } from "../gguf/shards";
import {
  EDITION_DIGITS,
  EDITION_GLOB,
  type ModelStore,
  predatesReceipts,
  totalSizeOf,
  type Unfinished,
} from "../store/store";
import { LOCK_STALE_MS, takeTurn } from "../store/turns";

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

/** Until they are installed, their names do not end in .gguf. */
interface Drafts {
  folder: string;
  /** One for each of the order's files. */
  fetched: string[];
  /** What becomes the model's shards, in order. */
  finished: string[];
  all: string[];
}

/** Installs a model by rename, so its path never names a partial file and a running engine keeps the old one. */
export async function pullModel(
  order: Order,
  store: ModelStore,
  options: PullOptions,
): Promise<{ path: string; wasThere: boolean }> {
  const files = store.filesIn();
  const path = join(store.folder, order.place);
  const partial = store.partialFolder(order.name);
  const drafts = draftsOf(order, partial);
  const totalBytes = downloadBytesOf(order);
  const follow = (): void =>
    options.onProgress({ phase: "join", bytes: Math.min(totalSizeOf(drafts.fetched), totalBytes), totalBytes });
  try {
    store.prepareToWrite();
    await using turn = await takeTurn(partial, options.signal, follow);
    await adoptEarlierWork(order, drafts, store, turn.signal);
    const installed = options.force ? undefined : await store.findDownload(order.place, turn.signal);
    if (installed) return { path: installed, wasThere: true };
    await files.expectFree(shardsOf(path), turn.signal);

    await deleteDrafts(files, partial, drafts.all);
    await using reservation = await files.reserve(drafts.all, turn);
    await checkSpace(order, drafts, store);
    await produce(order, drafts, { ...options, signal: turn.signal });
    turn.signal.throwIfAborted();
    await install(order, drafts, path, files);
    await deleteDrafts(files, partial);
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
export async function removePartial({ folder, files }: Unfinished): Promise<number> {
  await using turn = await takeTurn(folder, AbortSignal.timeout(LOCK_STALE_MS + 2000)).catch((error: unknown) => {
    if (!(error instanceof Error && error.name === "AbortError")) throw error;
    throw new PilotlightError("busy", {
      problem: "That model is being downloaded.",
      remedy: "Cancel the download first.",
    });
  });
  return await deleteDrafts(files, folder);
}

/** Drafts are filed under their hashes, so those of a file that has since changed are dropped, not continued. */
function draftsOf({ files, format }: Order, partial: string): Drafts {
  const edition = createHash("sha256")
    .update(files.map(({ sha256 }) => sha256).join())
    .digest("hex")
    .slice(0, EDITION_DIGITS);
  const folder = join(partial, edition);
  const fetched = files.map(({ name }) => join(folder, basename(name).replace(/\.gguf$/i, ".part")));
  const finished = format === "gguf" ? fetched : [join(folder, "converted.part")];
  return { folder, fetched, finished, all: [...new Set([...fetched, ...finished])] };
}

/** Work from before there were receipts is known by the order's hashes: a model has them, and drafts lie under them. */
async function adoptEarlierWork(order: Order, drafts: Drafts, store: ModelStore, signal: AbortSignal): Promise<void> {
  if (predatesReceipts(store.folder)) {
    for (const draft of drafts.all) await store.filesIn().adopt(draft, { kind: "growing" });
  }
  if (order.format !== "gguf") return;
  for (const folder of store.folders.filter(predatesReceipts)) {
    const shards = shardsOf(join(folder, order.place));
    for (const [index, { bytes, sha256 }] of order.files.entries()) {
      await store.filesIn(folder).adopt(shards[index] ?? "", { kind: "whole", bytes, sha256 }, signal);
    }
  }
}

/** Resolves to their size. Whatever else is in the folder stays. */
async function deleteDrafts(files: OwnFiles, partial: string, except: string[] = []): Promise<number> {
  const editions = globSync(EDITION_GLOB, { cwd: partial, onlyDirectories: true, expandDirectories: false });
  const found = globSync("*/*", { cwd: partial, expandDirectories: false }).map((place) => join(partial, place));
  const bytes = await files.deleteOursAmong(found.filter((path) => !except.includes(path)));
  await removeEmptyFolders([...editions.map((edition) => resolve(partial, edition)), partial]);
  return bytes;
}

async function checkSpace(order: Order, drafts: Drafts, store: ModelStore): Promise<void> {
  const { bavail, bsize } = await statfs(drafts.folder);
  const needed = downloadBytesOf(order) * (order.format === "gguf" ? 1 : 1 + CONVERTED_SHARE) - totalSizeOf(drafts.all);
  if (needed + SPARE_BYTES <= bavail * bsize) return;
  throw new PilotlightError("store-unusable", {
    problem: `${order.name} needs ${formatBytes(needed + SPARE_BYTES)} of disk space in ${store.folder}, and ${formatBytes(bavail * bsize)} is free.`,
    remedy: 'Make room there, or set "models.directory" to another folder.',
  });
}

async function produce(order: Order, drafts: Drafts, { hub, signal, onProgress }: PullOptions): Promise<void> {
  const totalBytes = downloadBytesOf(order);
  let doneBytes = 0;
  for (const [index, file] of order.files.entries()) {
    await downloadFile(order, file, drafts.fetched[index] ?? "", {
      ...{ hub, signal },
      onProgress: (phase, bytes, seconds) => onProgress({ phase, bytes: doneBytes + bytes, totalBytes }, seconds),
    });
    doneBytes += file.bytes;
  }
  if (order.format === "gguf") return;

  onProgress({ phase: "convert", bytes: totalBytes, totalBytes });
  await convertSmolLm(drafts.folder, drafts.finished[0] ?? "");
}

/** The first shard leaves first and arrives last, so old and new shards are never taken for one model. */
async function install(order: Order, { finished }: Drafts, path: string, files: OwnFiles): Promise<void> {
  const shards = shardsOf(path);
  await files.expectFree(shards);
  if (shards.length > 1) await files.delete([path]);
  for (const [index, shard] of [...shards.entries()].reverse()) {
    await files.install(finished[index] ?? "", shard, order.format === "gguf" ? order.files[index]?.sha256 : undefined);
  }
}
