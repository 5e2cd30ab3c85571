// The folder of downloads. docs/models.md describes its layout.
import { existsSync, mkdirSync, readFileSync, statSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { globSync } from "tinyglobby";
import writeFileAtomic from "write-file-atomic";
import * as z from "zod";
import { PilotlightError } from "../../base/errors";
import { expandTilde, type Home } from "../../base/home";
import { entryAt } from "../../base/private-folders";
import { isOptional, nameOf, type Role } from "../../protocol/roles";
import { CATALOGUE, type CatalogueModel, findInCatalogue, pinOf, smallestFor, STARTER } from "../catalogue";
import { inspectModel, type ModelFile } from "../gguf/model-file";
import { isFirstShard, shardsOf } from "../gguf/shards";
import { OwnFiles, type PinnedFile } from "./own-files";

const STORE_VERSION = 1;
/** `receipts` says that every download in the store has one. The first release did not write them. */
const markerSchema = z.object({ version: z.literal(STORE_VERSION), receipts: z.boolean().optional() });
/**
 * Names the folder, within an unfinished download's, that holds its part files. It is a hash of their expected hashes.
 */
export const EDITION_DIGITS = 16;
export const EDITION_GLOB = "[0-9a-f]".repeat(EDITION_DIGITS);

/** A file that lies where a download would. Only `files` can say whether it is one. */
export interface StoredFile {
  path: string;
  files: OwnFiles;
}

export interface PartialDownload {
  /** What `models pull` was asked for. */
  name: string;
  folder: string;
  files: OwnFiles;
  bytes: number;
}

export class ModelStore {
  /** Where downloads go. */
  readonly folder: string;
  /** Where they are looked for: moving the store loses nothing. */
  readonly folders: string[];
  private readonly ownFiles = new Map<string, OwnFiles>();

  constructor(
    private readonly home: Home,
    directory: string = "",
  ) {
    this.folder = directory === "" ? home.models : resolve(home.folder, expandTilde(directory));
    this.folders = [...new Set([this.folder, home.models])];
  }

  /** The place of a download within any of the store's folders. */
  static placeOf(model: CatalogueModel | { repository: string; file: string }): string {
    return "file" in model ? join("hub", model.repository, model.file) : `${model.name}.gguf`;
  }

  filesIn(folder: string = this.folder): OwnFiles {
    const pinAt = (place: string): PinnedFile | undefined => {
      const model = CATALOGUE.find((each) => ModelStore.placeOf(each) === place);
      return model && predatesReceipts(folder) ? pinOf(model) : undefined;
    };
    const files = this.ownFiles.get(folder) ?? new OwnFiles(folder, pinAt);
    this.ownFiles.set(folder, files);
    return files;
  }

  /** What is at that place, in each of the folders. */
  at(place: string): StoredFile[] {
    return this.folders
      .map((folder) => ({ path: join(folder, place), files: this.filesIn(folder) }))
      .filter(({ path }) => existsSync(path));
  }

  /** The first copy that is whole and as we downloaded it. This reads all of it. */
  async findDownload(place: string, signal?: AbortSignal): Promise<string | undefined> {
    for (const { path, files } of this.at(place)) if (await files.areOurs(shardsOf(path), signal)) return path;
    return undefined;
  }

  underHub(): (StoredFile & { repository: string; file: string })[] {
    return this.folders.flatMap((folder) =>
      globSync("*/*/**/*.gguf", { cwd: join(folder, "hub"), caseSensitiveMatch: false, expandDirectories: false })
        .filter(isFirstShard)
        .map((place) => place.split("/"))
        .map((parts) => ({
          repository: parts.slice(0, 2).join("/"),
          file: parts.slice(2).join("/"),
          path: join(folder, "hub", ...parts),
          files: this.filesIn(folder),
        })),
    );
  }

  /** Holds an unfinished download. Its name gives back what `models pull` was asked for. */
  partialFolder(name: string, folder: string = this.folder): string {
    const escaped = name.replaceAll(/[%/\\:*?"<>|]/g, (character) => `%${character.charCodeAt(0).toString(16)}`);
    return join(folder, "partial", escaped);
  }

  partials(): PartialDownload[] {
    return this.folders.flatMap((store) => {
      const files = this.filesIn(store);
      const found = globSync(`*/${EDITION_GLOB}/*`, {
        cwd: join(store, "partial"),
        expandDirectories: false,
      }).map((place) => join(store, "partial", place));
      const folderOf = (partFile: string): string => dirname(dirname(partFile));
      return [...new Set(found.map(folderOf))].flatMap((folder) => {
        const name = basename(folder).replaceAll(/%([\da-f]{2})/g, (_, code: string) =>
          String.fromCharCode(parseInt(code, 16)),
        );
        const mayLackReceipts = (name.includes(":") || findInCatalogue(name)) && predatesReceipts(store);
        const isPartFile = (path: string): boolean =>
          files.seemsOurs(path) || Boolean(mayLackReceipts && !files.receipts.read(path));
        const partFiles = found.filter((path) => folderOf(path) === folder && isPartFile(path));
        const bytes = totalSizeOf(partFiles);
        return bytes > 0 ? { name, folder, files, bytes } : [];
      });
    });
  }

  /** Marks a new store with its version, and refuses to write to one that a later release laid out. */
  prepareToWrite(): void {
    const marker = markerIn(this.folder);
    mkdirSync(this.folder, { recursive: true });
    if (!entryAt(marker)) {
      writeFileAtomic.sync(marker, `${JSON.stringify({ version: STORE_VERSION, receipts: true })}\n`);
    }
    readVersioned(marker, markerSchema);
    mkdirSync(join(this.folder, "partial"), { recursive: true });
  }

  /** Where a setting points. It is asked on every key and reads no receipt: a file is used whoever put it there. */
  locate(setting: string, role: Role): { path?: string; model?: CatalogueModel } {
    const pathOf = (model: CatalogueModel): string | undefined =>
      this.folders.map((folder) => join(folder, ModelStore.placeOf(model))).find((path) => existsSync(path));
    const model =
      setting === ""
        ? CATALOGUE.findLast((each) => !isOptional(role) && each.suits.includes(role) && pathOf(each))
        : findInCatalogue(setting);
    if (!model && setting !== "") return { path: resolve(this.home.folder, expandTilde(setting)) };
    return { model, path: model && pathOf(model) };
  }

  resolve(setting: string, role: Role): ModelFile {
    const { path, model } = this.locate(setting, role);
    if (path) return inspectModel(path).file;
    throw new PilotlightError("no-model", {
      problem: model
        ? `The model ${model.name} has not been downloaded.`
        : `There is no ${role === "completion" ? "" : `${nameOf(role)} `}model yet.`,
      remedy:
        isOptional(role) && !model
          ? `Download one, such as ${smallestFor(role).name}, and choose it with \`pilotlight models use --role ${role} NAME\`.`
          : `Run \`pilotlight models pull ${(model ?? STARTER).name}\`, or "Pilotlight: Download a Model" in VS Code.`,
    });
  }
}

/** Whether a download may lack a receipt. Only then does a file count as ours by its hash alone. */
export function predatesReceipts(folder: string): boolean {
  try {
    return !readVersioned(markerIn(folder), markerSchema).receipts;
  } catch {
    return false;
  }
}

function markerIn(folder: string): string {
  return join(folder, "store.json");
}

export function sizeOf(path: string): number {
  return statSync(path, { throwIfNoEntry: false })?.size ?? 0;
}

export function totalSizeOf(paths: string[]): number {
  return paths.reduce((sum, path) => sum + sizeOf(path), 0);
}

export function readVersioned<T>(path: string, schema: z.ZodType<T>): T {
  try {
    return schema.parse(JSON.parse(new TextDecoder().decode(readFileSync(path))));
  } catch {
    throw new PilotlightError("store-unusable", {
      problem: `${path} is damaged, or was written by a newer Pilotlight.`,
      remedy: "Update Pilotlight, or move that file away.",
    });
  }
}
