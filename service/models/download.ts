import { createHash } from "node:crypto";
import { createWriteStream } from "node:fs";
import { join } from "node:path";
import { pipeline } from "node:stream/promises";
import { hasCode, messageOf, PilotlightError } from "../protocol/errors";
import type { CatalogueModel, HubFile } from "./catalogue";

const STALL_TIMEOUT_MS = 60_000;
const USE_A_LOCAL_FILE = 'or set "completion.model" to a GGUF file that you already have';

export interface DownloadOptions {
  hub: string;
  signal?: AbortSignal;
  onBytes?: (count: number) => void;
}

export function hubEndpoint(): string {
  return (process.env.HF_ENDPOINT || "https://huggingface.co").replace(/\/+$/, "");
}

/** Fetches a model's files into `folder`, each checked against its pinned size and hash. */
export async function downloadFiles(model: CatalogueModel, folder: string, options: DownloadOptions): Promise<void> {
  for (const file of model.files) {
    const url = `${options.hub}/${model.repository}/resolve/${model.revision}/${file.name}`;
    try {
      await download(url, file, join(folder, file.name), options);
    } catch (error) {
      throw options.signal?.aborted ? error : explain(error, model, options.hub);
    }
  }
}

async function download(url: string, file: HubFile, path: string, options: DownloadOptions): Promise<void> {
  const stall = new AbortController();
  const watchdog = setTimeout(() => stall.abort(new Error("no data came for a minute")), STALL_TIMEOUT_MS);
  try {
    const response = await fetch(url, { signal: AbortSignal.any([stall.signal, options.signal ?? stall.signal]) });
    const { body } = response;
    if (!response.ok || !body) throw refusal(url, response.status);

    const hash = createHash("sha256");
    let received = 0;
    await pipeline(async function* () {
      for await (const chunk of body as AsyncIterable<Uint8Array>) {
        received += chunk.length;
        if (received > file.bytes) throw mismatch(file);
        watchdog.refresh();
        hash.update(chunk);
        options.onBytes?.(chunk.length);
        yield chunk;
      }
    }, createWriteStream(path));
    if (hash.digest("hex") !== file.sha256) throw mismatch(file);
  } finally {
    clearTimeout(watchdog);
  }
}

function refusal(url: string, status: number): PilotlightError {
  const isPassing = status === 429 || status >= 500;
  return new PilotlightError("download-failed", {
    problem: `The hub answered HTTP ${status} for ${url}.`,
    remedy: `${isPassing ? "Try again later" : "Pull another model, point HF_ENDPOINT at a mirror"}, ${USE_A_LOCAL_FILE}.`,
  });
}

function mismatch(file: HubFile): PilotlightError {
  return new PilotlightError("download-failed", {
    problem: `${file.name} does not match its SHA-256 hash, so it was not installed.`,
    remedy: "Try again. If it repeats, check what HF_ENDPOINT or your network serves in its place.",
  });
}

function explain(error: unknown, model: CatalogueModel, hub: string): unknown {
  // The caller words faults of the disk.
  if (error instanceof PilotlightError || hasCode(error, "ENOSPC", "EDQUOT", "EACCES", "EROFS")) return error;
  const cause = error instanceof Error ? (error.cause ?? error) : error;
  return new PilotlightError("download-failed", {
    problem: `Could not download ${model.name} from ${hub} (${messageOf(cause) || messageOf(error)}).`,
    remedy: `Check the network and HF_ENDPOINT, ${USE_A_LOCAL_FILE}.`,
  });
}
