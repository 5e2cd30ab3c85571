import { closeSync, existsSync, openSync, readFileSync, readSync, statSync } from "node:fs";
import { basename, join, resolve } from "node:path";
import writeFileAtomic from "write-file-atomic";
import { hasCode, messageOf, PilotlightError } from "../protocol/errors";
import { expandTilde, type Home } from "../protocol/home";
import type { ModelListing } from "../protocol/messages";
import { CATALOGUE, type CatalogueModel, downloadBytesOf, findInCatalogue } from "./catalogue";
import { GGUF_MAGIC } from "./gguf-writer";

const STORE_VERSION = 1;

export interface ModelFile {
  name: string;
  path: string;
  bytes: number;
  /** Changes whenever the file does. */
  identity: string;
}

/** The folder of downloaded models: NAME.gguf for each, and store.json with the layout's version. */
export class ModelStore {
  constructor(private readonly home: Home) {}

  get folder(): string {
    return this.home.models;
  }

  pathOf(model: CatalogueModel): string {
    return join(this.folder, `${model.name}.gguf`);
  }

  has(model: CatalogueModel): boolean {
    return existsSync(this.pathOf(model));
  }

  list(): ModelListing[] {
    return CATALOGUE.map((model) => ({
      name: model.name,
      summary: model.summary,
      licence: model.licence,
      downloadBytes: downloadBytesOf(model),
      installed: this.has(model),
      path: this.has(model) ? this.pathOf(model) : null,
    }));
  }

  /** Marks a new store with its version, and refuses to write to one that a later release laid out. */
  async prepareToWrite(): Promise<void> {
    const marker = join(this.folder, "store.json");
    if (!existsSync(marker)) return writeFileAtomic(marker, `${JSON.stringify({ version: STORE_VERSION })}\n`);
    if ((JSON.parse(readFileSync(marker, "utf8")) as { version: unknown }).version === STORE_VERSION) return;
    throw new PilotlightError("store-unusable", {
      problem: `The models in ${this.folder} were stored by a newer Pilotlight.`,
      remedy: "Update Pilotlight.",
    });
  }

  /** The file that a `*.model` setting names. Cheap enough to ask on every key, which is how a changed file is seen. */
  resolve(setting: string): ModelFile {
    const model = setting === "" ? CATALOGUE.findLast((entry) => this.has(entry)) : findInCatalogue(setting);
    if (model && this.has(model)) return inspect(model.name, this.pathOf(model));
    if (model || setting === "") {
      throw new PilotlightError("no-model", {
        problem: model ? `The model ${model.name} has not been downloaded.` : "There is no model yet.",
        remedy: `Run \`pilotlight models pull ${model?.name ?? "starter"}\`, or "Pilotlight: Download a Model" in VS Code.`,
      });
    }
    const path = resolve(this.home.folder, expandTilde(setting));
    return inspect(basename(path, ".gguf"), path);
  }
}

function inspect(name: string, path: string): ModelFile {
  const remedy = 'Set "completion.model" to a GGUF file, or to a name from `pilotlight models list`.';
  try {
    const file = statSync(path);
    if (file.isFile() && readStart(path, GGUF_MAGIC.length) === GGUF_MAGIC) {
      // A missing shard is left for the loader to name.
      const files = [file, ...laterShardsOf(path).flatMap((shard) => statSync(shard, { throwIfNoEntry: false }) ?? [])];
      // Not mtime, which `cp -p` puts back.
      const identity = files.map(({ dev, ino, size, ctimeMs }) => [dev, ino, size, ctimeMs].join(":")).join();
      return { name, path, identity, bytes: files.reduce((sum, { size }) => sum + size, 0) };
    }
  } catch (error) {
    const cause = hasCode(error, "ENOENT", "ENOTDIR") ? "does not exist" : `cannot be read (${messageOf(error)})`;
    throw new PilotlightError("model-missing", { problem: `The model ${path} ${cause}.`, remedy });
  }
  throw new PilotlightError("model-unsupported", { problem: `${path} is not a GGUF file.`, remedy });
}

function laterShardsOf(path: string): string[] {
  const [, stem, count = "1"] = /^(.*)-00001-of-(00\d{3})\.gguf$/s.exec(path) ?? [];
  const nameOf = (shard: number): string => `${String(stem)}-${String(shard).padStart(5, "0")}-of-${count}.gguf`;
  return Array.from({ length: Number(count) - 1 }, (_, index) => nameOf(index + 2));
}

function readStart(path: string, length: number): string {
  const descriptor = openSync(path, "r");
  try {
    const bytes = Buffer.alloc(length);
    return bytes.toString("latin1", 0, readSync(descriptor, bytes));
  } finally {
    closeSync(descriptor);
  }
}
