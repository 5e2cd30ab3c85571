import { createHash } from "node:crypto";
import { createReadStream, createWriteStream, statSync } from "node:fs";
import { rm } from "node:fs/promises";
import { pipeline } from "node:stream/promises";
import { hasCode, PilotlightError } from "../protocol/errors";
import { type Hub, Refusal } from "./hub";
import type { HashedFile, Order } from "./orders";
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

type Origin = Pick<Order, "repository" | "revision">;

export interface DownloadOptions {
  hub: Hub;
  signal?: AbortSignal;
  /** `bytes` is how much of this file is on disk. */
  onProgress?: (phase: "download" | "wait" | "verify", bytes: number, seconds?: number) => void;
}

export function sizeOf(path: string): number {
  return statSync(path, { throwIfNoEntry: false })?.size ?? 0;
}

/** Carries on from whatever is at `path`. When this resolves, the bytes on the disk have the file's hash. */
export async function downloadFile(
  origin: Origin,
  file: HashedFile,
  path: string,
  options: DownloadOptions,
): Promise<void> {
  const { hub, signal, onProgress } = options;
  let wasResumed = false as boolean;
  const attempt = async (): Promise<void> => {
    wasResumed = sizeOf(path) > 0;
    if (sizeOf(path) < file.bytes) await fetchRest(origin, file, path, options);
  };
  const onWait = (seconds: number): void => onProgress?.("wait", sizeOf(path), seconds);

  // The file may have changed between two pieces, so a joined one that is wrong gets one more try from the start.
  for (const isLastTry of [false, true]) {
    await withRetries(attempt, { signal, onWait, progress: () => sizeOf(path) }).catch((error: unknown) => {
      throw hasCode(error, ...DISK_FAULTS) ? error : hub.explain(error, `${origin.repository}/${file.name}`);
    });
    onProgress?.("verify", file.bytes);
    const hash = createHash("sha256");
    await pipeline(createReadStream(path, { highWaterMark: 1 << 20 }), hash, { signal });
    if (hash.digest("hex") === file.sha256) return;
    await rm(path);
    if (!wasResumed || isLastTry) break;
  }
  throw new PilotlightError("download-failed", {
    problem: `${file.name} does not match its SHA-256 hash, so it was not installed.`,
    remedy: "Try again. If it repeats, check what HF_ENDPOINT or your network serves in its place.",
  });
}

async function fetchRest(
  origin: Origin,
  file: HashedFile,
  path: string,
  { hub, onProgress }: DownloadOptions,
): Promise<void> {
  const open = (from: number): ReturnType<Hub["openFile"]> =>
    hub.openFile(origin.repository, origin.revision, file.name, from);
  const response = await open(sizeOf(path)).catch((error: unknown) => {
    // The server's file is now shorter than our part of it.
    if (error instanceof Refusal && error.status === 416) return open(0);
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
