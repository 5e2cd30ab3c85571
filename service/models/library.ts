// Every model on this machine, and those that could be: the catalogue, downloads, added files and other programs'.
import { existsSync, realpathSync } from "node:fs";
import { resolve } from "node:path";
import { lock } from "proper-lockfile";
import writeFileAtomic from "write-file-atomic";
import * as z from "zod";
import { PilotlightError, type Problem, problemOf } from "../protocol/errors";
import { createHome, expandTilde, type Home } from "../protocol/home";
import type { Source } from "../protocol/models";
import { CATALOGUE, type CatalogueModel } from "./catalogue";
import { findElsewhere, ggufsIn, type Sighting } from "./elsewhere";
import { inspectModel, type ModelFile, printable } from "./model-file";
import { findDownload } from "./orders";
import { shardsOf, stemOf } from "./shards";
import { ModelStore, readVersioned } from "./store";

const choicesSchema = z.object({ version: z.literal(1), added: z.array(z.string()), forgotten: z.array(z.string()) });
type Choices = z.infer<typeof choicesSchema>;

export interface Entry {
  name: string;
  source: Source;
  summary: string;
  licence?: string;
  catalogued?: CatalogueModel;
  /** Absent until it is downloaded. */
  path?: string;
  /** Absent if `problem` is not. */
  file?: ModelFile;
  problem?: Problem;
}

export class Library {
  constructor(
    private readonly home: Home,
    readonly store: ModelStore,
    private readonly elsewhere: () => Sighting[] = findElsewhere,
  ) {}

  /** Reads the start of each header and no more. A file that is known in two ways counts as the first. */
  entries(): Entry[] {
    const { added, forgotten } = this.readChoices();
    const catalogue = CATALOGUE.map((model): Entry => {
      const path = this.store.find(ModelStore.placeOf(model));
      const { name, summary, licence } = model;
      const found = path === undefined ? {} : entryOf({ path, source: "catalogue" });
      return { ...found, name, summary, licence, source: "catalogue", catalogued: model };
    });
    const seen = new Set(catalogue.flatMap(({ path }) => (path ? realPathOf(path) : [])));
    const isNew = ({ path }: Sighting): boolean => seen.size < seen.add(realPathOf(path)).size;

    const downloads = this.store.hubDownloads().map((found) => ({ ...found, source: "hub" as const }));
    const own = [...downloads, ...added.map((path) => ({ path, source: "added" as const }))].filter(isNew);
    for (const path of forgotten) seen.add(path);
    const loose = this.store.folders.flatMap((folder) => ggufsIn(folder, 3));
    const others = [...this.elsewhere(), ...loose.map((path) => ({ path, source: "folder" as const }))].filter(isNew);
    return [...catalogue, ...[...own, ...others].map(entryOf)];
  }

  /** By name, in any case, or by path. */
  find(nameOrPath: string): Entry {
    const entries = this.entries();
    const named = entries.filter(({ name }) => fold(name) === fold(nameOrPath));
    // A catalogue name always means the catalogue's model.
    if (named[0] && (named.length === 1 || named[0].catalogued)) return named[0];
    if (named.length > 1) {
      throw new PilotlightError("bad-argument", {
        problem: `${named.length} models are called "${nameOrPath}".`,
        remedy: `Give the path instead: ${named.map(({ path }) => path).join(" or ")}.`,
      });
    }

    // One of Ollama's files often has several tags, and is listed under the first.
    const tagged = this.elsewhere().find(
      ({ name = "" }) => [nameOrPath, `${nameOrPath}:latest`].map(fold).includes(fold(name)) && name !== "",
    );
    const given = tagged?.path ?? findDownload(nameOrPath, this.store) ?? resolve(expandTilde(nameOrPath));
    const [path] = shardsOf(given);
    const known = entries.find((entry) => entry.path && realPathOf(entry.path) === realPathOf(path));
    if (known) return known;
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

export function entryOf({ path, source, name, repository }: Sighting & { repository?: string }): Entry {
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

export function realPathOf(path: string): string {
  return existsSync(path) ? realpathSync(path) : path;
}

function fold(name: string): string {
  return name.normalize().toLowerCase();
}
