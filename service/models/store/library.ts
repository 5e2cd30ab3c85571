// Every model on this machine, and those that could be: the catalogue, downloads, added files and other programs'.
import { existsSync, realpathSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { lock } from "proper-lockfile";
import writeFileAtomic from "write-file-atomic";
import * as z from "zod";
import { PilotlightError, type Problem, problemOf } from "../../base/errors";
import { createHome, expandTilde, type Home } from "../../base/home";
import { entryAt } from "../../base/private-folders";
import { type Source, SOURCE_TITLES } from "../../protocol/models";
import { CATALOGUE, type CatalogueModel, findInCatalogue } from "../catalogue";
import { meantBy } from "../download/plan";
import { inspectModel, type ModelFile, printable } from "../gguf/model-file";
import { shardsOf, stemOf } from "../gguf/shards";
import { findOtherProgramsModels, ggufsIn, type FoundModel } from "./other-programs";
import type { OwnFiles } from "./own-files";
import { ModelStore, readVersioned, type StoredFile, type PartialDownload } from "./store";

const choicesSchema = z.object({ version: z.literal(1), added: z.array(z.string()), forgotten: z.array(z.string()) });
type Choices = z.infer<typeof choicesSchema>;

export interface LibraryEntry {
  name: string;
  source: Source;
  summary: string;
  licence?: string;
  catalogued?: CatalogueModel;
  /** Absent until it is downloaded. */
  path?: string;
  /** Set if it seems to be one of our downloads. Only a hash can confirm that. */
  owner?: OwnFiles;
  /** Absent if `problem` is not. */
  file?: ModelFile;
  problem?: Problem;
}

export class Library {
  constructor(
    private readonly home: Home,
    readonly store: ModelStore,
    private readonly otherProgramsModels: () => FoundModel[] = findOtherProgramsModels,
  ) {}

  /** Reads the start of each header and no more. A file that is known in two ways counts as the first. */
  entries(): LibraryEntry[] {
    const { added, forgotten } = this.readChoices();
    const seen = new Set<string>();
    const isNew = ({ path }: { path: string }): boolean => {
      const real = realPathOf(path);
      if (seen.has(real)) return false;
      seen.add(real);
      return true;
    };
    const isDownload = ({ path, files }: StoredFile): boolean =>
      !forgotten.includes(realPathOf(path)) &&
      shardsOf(path).every((shard) => files.seemsOurs(shard) || !entryAt(shard));

    const inPlaceOf = (model: CatalogueModel): StoredFile[] => this.store.at(ModelStore.placeOf(model));
    const catalogue = CATALOGUE.flatMap((model): LibraryEntry[] => {
      const { name, summary, licence } = model;
      const described = { name, summary, licence, source: "catalogue", catalogued: model } as const;
      const copies = inPlaceOf(model).filter(isDownload).filter(isNew);
      if (copies.length === 0) return [described];
      return copies.map(({ path, files }) => ({
        ...entryOf({ path, source: "catalogue" }),
        ...described,
        owner: files,
      }));
    });
    const underHub = this.store.underHub();
    const downloads = underHub
      .filter(isDownload)
      .filter(isNew)
      .map((found) => ({ ...entryOf({ ...found, source: "hub" }), owner: found.files }));

    const own = added.map((path) => ({ path, source: "added" as const })).filter(isNew);
    for (const path of forgotten) seen.add(path);
    // One that lies where a download would keeps that name, even if it is a link to another program's.
    const inPlace = [...CATALOGUE.flatMap(inPlaceOf), ...underHub];
    const loose = this.store.folders.flatMap((folder) => ggufsIn(folder, 3)).map((path) => ({ path }));
    const inFolder = (found: { path: string }): FoundModel => ({ ...found, source: "folder" });
    const others = [...inPlace.map(inFolder), ...this.otherProgramsModels(), ...loose.map(inFolder)].filter(isNew);
    return [...catalogue, ...downloads, ...[...own, ...others].map(entryOf)];
  }

  unfinished(): PartialDownload[] {
    const { forgotten } = this.readChoices();
    return this.store.partials().filter(({ folder }) => !forgotten.includes(realPathOf(folder)));
  }

  /** Every entry with a file that `nameOrPath` could mean. A name may be in any case. */
  matching(nameOrPath: string, entries: LibraryEntry[] = this.entries()): LibraryEntry[] {
    const named = entries.filter(({ name, path }) => path && foldCase(name) === foldCase(nameOrPath));
    if (named.length > 0 || findInCatalogue(nameOrPath)) return named;
    const meant = this.pathsMeantBy(nameOrPath).map((path) => realPathOf(shardsOf(path)[0]));
    return entries.filter(({ path }) => path && meant.includes(realPathOf(path)));
  }

  /** The one model that is meant, even if it is not listed or not downloaded yet. */
  find(nameOrPath: string): LibraryEntry {
    const entries = this.entries();
    const matching = this.matching(nameOrPath, entries);
    // As in the settings, a catalogue name means the catalogue's model once that is here.
    const [first] = matching;
    if (first && (matching.length === 1 || first.catalogued)) return first;
    if (first) throw ambiguous(nameOrPath, matching);

    const absent = entries.find(({ catalogued }) => catalogued && catalogued === findInCatalogue(nameOrPath));
    if (absent) return absent;
    const [given = ""] = this.pathsMeantBy(nameOrPath);
    if (existsSync(given) || /[\\/]|\.gguf$/i.test(nameOrPath)) return entryOf({ path: given, source: "added" });
    throw new PilotlightError("bad-argument", {
      problem: `There is no model called "${nameOrPath}".`,
      remedy: "`pilotlight models list` shows the names; a GGUF file's path works too.",
    });
  }

  add(paths: string[]): Promise<void> {
    const real = paths.map(realPathOf);
    return this.changeChoices(({ added, forgotten }) => ({
      added: [...new Set([...added, ...paths])],
      forgotten: forgotten.filter((path) => !real.includes(path)),
    }));
  }

  /** The file stays where it is, and is not offered again until it is added. */
  forget(path: string): Promise<void> {
    const real = realPathOf(path);
    return this.changeChoices(({ added, forgotten }) => ({
      added: added.filter((other) => realPathOf(other) !== real),
      forgotten: [...new Set([...forgotten, real])].filter((other) => existsSync(other)),
    }));
  }

  /** Lists these again, since they are about to be downloaded. */
  async unforget(paths: string[]): Promise<void> {
    const real = paths.map(realPathOf);
    if (!this.readChoices().forgotten.some((path) => real.includes(path))) return;
    await this.changeChoices(({ added, forgotten }) => ({
      added,
      forgotten: forgotten.filter((path) => !real.includes(path)),
    }));
  }

  /** As one of Ollama's tags, as `models pull` takes it, or else as a path. */
  private pathsMeantBy(text: string): string[] {
    // One of Ollama's files often has several tags, and is listed under the first.
    const tagged = this.otherProgramsModels().find(
      ({ name = "" }) => [text, `${text}:latest`].map(foldCase).includes(foldCase(name)) && name !== "",
    );
    const found = tagged ? [tagged] : meantBy(text, this.store.underHub());
    return found.length > 0 ? found.map(({ path }) => path) : [resolve(expandTilde(text))];
  }

  private readChoices(): Choices {
    const { library } = this.home;
    return existsSync(library) ? readVersioned(library, choicesSchema) : { version: 1, added: [], forgotten: [] };
  }

  private async changeChoices(change: (choices: Choices) => Omit<Choices, "version">): Promise<void> {
    createHome(this.home);
    const unlock = await lock(this.home.library, {
      realpath: false,
      retries: { retries: 120, maxTimeout: 100, minTimeout: 20 },
    });
    try {
      const choices = this.readChoices();
      await writeFileAtomic(this.home.library, `${JSON.stringify({ ...choices, ...change(choices) }, null, 2)}\n`);
    } finally {
      await unlock();
    }
  }
}

export function entryOf({ path, source, name, repository }: FoundModel & { repository?: string }): LibraryEntry {
  try {
    const { file, header } = inspectModel(path, { briefly: true });
    const text = (key: string): string | undefined =>
      header.has(key) ? printable(String(header.get(key))) : undefined;
    const summary = [repository, text("general.architecture"), text("general.size_label")].filter(Boolean).join(", ");
    return {
      name: printable(name ?? file.name),
      source,
      summary,
      licence: text("general.license"),
      path: file.path,
      file,
    };
  } catch (error) {
    return { name: printable(name ?? stemOf(path)), source, summary: "", path, problem: problemOf(error) };
  }
}

export function ambiguous(name: string, choices: Pick<LibraryEntry, "path" | "source">[]): PilotlightError {
  const described = choices.map(({ path, source }) => `${String(path)} (${SOURCE_TITLES[source]})`);
  return new PilotlightError("bad-argument", {
    problem: `${choices.length} models are called "${name}".`,
    remedy: `Give the path instead: ${described.join(" or ")}.`,
  });
}

/** For a file that is not there, the one that it would have. */
export function realPathOf(path: string): string {
  if (existsSync(path)) return realpathSync(path);
  return path === dirname(path) ? path : join(realPathOf(dirname(path)), basename(path));
}

function foldCase(name: string): string {
  return name.normalize().toLowerCase();
}
