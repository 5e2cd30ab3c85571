import { createWriteStream } from "node:fs";
import { truncate } from "node:fs/promises";
import { pipeline } from "node:stream/promises";
import type { Response } from "undici";
import { hasCode, PilotlightError } from "../../base/errors";
import { HttpError } from "../../base/http";
import { sha256Of } from "../store/hashes";
import { sizeOf } from "../store/store";
import type { Hub } from "./hub";
import type { HashedFile, DownloadPlan } from "./plan";
import { withRetries } from "./retries";

export const DISK_FAULTS = [
  "ENOSPC",
  "EDQUOT",
  "EFBIG",
  "EACCES",
  "EROFS",
  "EPERM",
  "EIO",
  "ENOTDIR",
  "EEXIST",
  "ENOENT",
  "ENAMETOOLONG",
];

/** Where one file comes from. */
export interface FileSource {
  /** Names whatever chose the server, for a remedy. */
  address: string;
  /** The server may ignore `fromByte`. */
  open(fromByte: number): Promise<Response>;
  explain(error: unknown): unknown;
}

export interface DownloadOptions {
  signal?: AbortSignal;
  /** `bytes` is how much of this file is on disk. */
  onProgress?: (phase: "download" | "wait" | "verify", bytes: number, seconds?: number) => void;
}

export function downloadFile(
  { repository, revision }: Pick<DownloadPlan, "repository" | "revision">,
  file: HashedFile,
  path: string,
  { hub, ...options }: DownloadOptions & { hub: Hub },
): Promise<void> {
  const source: FileSource = {
    address: "HF_ENDPOINT",
    open: (fromByte) => hub.openFile(repository, revision, file.name, fromByte),
    explain: (error) => hub.explain(error, `${repository}/${file.name}`),
  };
  return downloadFrom(source, file, path, options);
}

/**
 * Carries on from whatever is at `path`, a part file that the caller has reserved. When this resolves, the bytes on the
 * disk have the file's hash.
 */
export async function downloadFrom(
  source: FileSource,
  file: HashedFile,
  path: string,
  options: DownloadOptions,
): Promise<void> {
  const { signal, onProgress } = options;
  let wasResumed = false as boolean;
  const attempt = async (): Promise<void> => {
    wasResumed = sizeOf(path) > 0;
    if (sizeOf(path) < file.bytes) await fetchRest(source, file, path, options);
  };
  const onWait = (seconds: number): void => onProgress?.("wait", sizeOf(path), seconds);

  // The file may have changed between two pieces, so a joined one that is wrong gets one more try from the start.
  for (const isLastTry of [false, true]) {
    await withRetries(attempt, { signal, onWait, progress: () => sizeOf(path) }).catch((error: unknown) => {
      throw hasCode(error, ...DISK_FAULTS) ? error : source.explain(error);
    });
    onProgress?.("verify", file.bytes);
    if ((await sha256Of(path, signal)) === file.sha256) return;
    await truncate(path);
    if (!wasResumed || isLastTry) break;
  }
  throw new PilotlightError("download-failed", {
    problem: `${file.name} does not match its SHA-256 hash, so it was not installed.`,
    remedy: `Try again. If it repeats, check what ${source.address} or your network serves in its place.`,
  });
}

async function fetchRest(
  source: FileSource,
  file: HashedFile,
  path: string,
  { onProgress }: DownloadOptions,
): Promise<void> {
  const response = await source.open(sizeOf(path)).catch((error: unknown) => {
    // The server's file is now shorter than our part of it.
    if (error instanceof HttpError && error.status === 416) return source.open(0);
    throw error;
  });
  const start = response.status === 206 ? Number(/\d+/.exec(response.headers.get("content-range") ?? "")?.[0] ?? 0) : 0;

  let bytes = start;
  const output = createWriteStream(path, { flags: start > 0 ? "r+" : "w", start: start || undefined, flush: true });
  // A fault of the network is thrown once the stream has ended, so that what it still holds reaches the disk.
  let failure: unknown = Object.assign(new Error("the connection ended early"), { code: "cut-short" });
  await pipeline(async function* () {
    try {
      for await (const chunk of (response.body ?? []) as AsyncIterable<Uint8Array>) {
        yield chunk;
        onProgress?.("download", Math.min(file.bytes, (bytes += chunk.length)));
        // The hash will refuse it, however much more there is.
        if (bytes > file.bytes) return;
      }
    } catch (error) {
      failure = error;
    }
  }, output);

  // A whole answer that is too short is another file, which the hash will say.
  const declared = response.headers.get("content-length");
  if (bytes < file.bytes && (declared === null || bytes - start < Number(declared) || start > 0)) throw failure;
}
