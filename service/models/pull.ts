import { mkdir, rename, rm } from "node:fs/promises";
import { join } from "node:path";
import { lock } from "proper-lockfile";
import { hasCode, messageOf, PilotlightError } from "../protocol/errors";
import type { PullProgress } from "../protocol/messages";
import { type CatalogueModel, downloadBytesOf } from "./catalogue";
import { convertSmolLm } from "./convert";
import { downloadFiles } from "./download";
import type { ModelStore } from "./store";

export interface PullOptions {
  hub: string;
  signal?: AbortSignal;
  onProgress: (progress: PullProgress) => void;
}

/** Installs a model by rename, so its path never names a partial file and a running engine keeps the old one. */
export async function pullModel(model: CatalogueModel, store: ModelStore, options: PullOptions): Promise<string> {
  const path = store.pathOf(model);
  const scratch = `${path}.partial`;
  try {
    await store.prepareToWrite();
    const unlock = await lock(path, { realpath: false });
    try {
      await mkdir(scratch, { recursive: true });
      await rename(await produce(model, scratch, options), path);
    } finally {
      await rm(scratch, { recursive: true, force: true });
      await unlock();
    }
  } catch (error) {
    throw explain(error, model, store);
  }
  return path;
}

async function produce(model: CatalogueModel, folder: string, options: PullOptions): Promise<string> {
  const totalBytes = downloadBytesOf(model);
  let bytes = 0;
  const onBytes = (count: number): void =>
    options.onProgress({ phase: "download", bytes: (bytes += count), totalBytes });
  await downloadFiles(model, folder, { ...options, onBytes });
  if (model.format === "gguf") return join(folder, model.files[0]?.name ?? "");

  options.onProgress({ phase: "convert", bytes, totalBytes });
  const converted = join(folder, "converted.gguf");
  await convertSmolLm(folder, converted);
  return converted;
}

function explain(error: unknown, model: CatalogueModel, store: ModelStore): unknown {
  if (hasCode(error, "ELOCKED")) {
    return new PilotlightError("busy", {
      problem: `Another process is downloading ${model.name}.`,
      remedy: "Wait for it to end. If it was killed, try again in ten seconds.",
    });
  }
  if (hasCode(error, "ENOSPC", "EDQUOT", "EACCES", "EROFS")) {
    return new PilotlightError("store-unusable", {
      problem: `Could not write to ${store.folder} (${messageOf(error)}).`,
      remedy: "Make room there, or set PILOTLIGHT_HOME to another folder.",
    });
  }
  return error;
}
