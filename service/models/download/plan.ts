// From what the user asked for to the files to fetch, each with its size and hash.
import { formatBytes } from "../../base/bytes";
import { PilotlightError } from "../../base/errors";
import { CATALOGUE, type CatalogueModel, downloadBytesOf, type HubFile } from "../catalogue";
import { printable } from "../gguf/model-file";
import { explainHubSafetensors } from "../gguf/safetensors";
import { isFirstShard, shardsOf, stemOf } from "../gguf/shards";
import { isSidecar } from "../gguf/sidecars";
import { ModelStore } from "../store/store";
import type { Hub } from "./hub";
import { type RetryOptions, withRetries } from "./retries";

const PART = String.raw`\w[\w.-]{0,95}`;
const REPOSITORY = new RegExp(
  String.raw`^(?:(?:https://)?(?:huggingface|hf)\.co/)?(${PART}/${PART})(?:/tree/main|/|(?::|/(?:(?:blob|resolve)/main/)?)([^?]+))?(?:\?.*)?$`,
);
const QUANTISATION = /(?<=^|[-._])(?:UD-)?(?:[IT]?Q\d(?:_[A-Z\d]+)*|B?F16|F32|MXFP4)(?=$|[-.])/gi;

export type HashedFile = Required<HubFile>;

export interface DownloadPlan {
  /** What `models pull` takes to ask for it again. */
  name: string;
  repository: string;
  revision: string;
  files: HashedFile[];
  format: CatalogueModel["format"];
  /** Within the store, of the first shard. */
  place: string;
}

interface RepositoryFile {
  repository: string;
  file: string;
}

export interface RepositoryModel extends RepositoryFile {
  name: string;
  quantisation: string | null;
  files: HubFile[];
}

/** OWNER/REPOSITORY, with :QUANTISATION or :FILE if wanted, or the address of either page on the hub. */
export function parseRepository(text: string): { repository: string; selector?: string } {
  const [, repository, selector] = REPOSITORY.exec(text.trim()) ?? [];
  if (repository) return { repository, selector };
  throw new PilotlightError("bad-argument", {
    problem: `"${text}" is neither in the catalogue nor a hub repository.`,
    remedy: `Give OWNER/REPOSITORY:QUANTISATION, or one of ${CATALOGUE.map(({ name }) => name).join(", ")}.`,
  });
}

/** Whether `text`, as `models pull` takes it, names exactly this file. */
export function refersTo(text: string, { repository, file }: RepositoryFile): boolean {
  const [, wanted, selector] = REPOSITORY.exec(text.trim()) ?? [];
  return wanted?.toLowerCase() === repository.toLowerCase() && selector !== undefined && selects(selector, file);
}

/** Those that `text` names exactly. If there is none, Q4_K_XL means UD-Q4_K_XL, as the hub's pages shorten it. */
export function meantBy<File extends RepositoryFile>(text: string, files: File[]): File[] {
  const exact = files.filter((file) => refersTo(text, file));
  const [, repository, selector] = REPOSITORY.exec(text.trim()) ?? [];
  if (exact.length > 0 || !repository || !selector) return exact;
  return files.filter((file) => refersTo(`${repository}:UD-${selector}`, file));
}

/** A sidecar has its model's quantisation, so only its own name selects it. */
function selects(selector: string, file: string): boolean {
  const names = [file, stemOf(file), isSidecar(file) ? null : quantisationOf(file)];
  return names.some((name) => name?.toLowerCase() === selector.toLowerCase());
}

function quantisationOf(file: string): string | null {
  return stemOf(file).match(QUANTISATION)?.at(-1)?.toUpperCase() ?? null;
}

export async function listRepository(hub: Hub, repository: string, options: RetryOptions): Promise<RepositoryModel[]> {
  return modelsIn(repository, await filesOf(hub, repository, "main", options));
}

/** Throws if there is none. */
function modelsIn(repository: string, listed: HubFile[]): RepositoryModel[] {
  const models = ggufsAmong(repository, listed).filter(({ file }) => !isSidecar(file));
  if (models.length > 0) return models;
  throw (
    explainHubSafetensors(
      repository,
      listed.map(({ name }) => name),
    ) ??
    new PilotlightError("model-unsupported", {
      problem: `${repository} has no GGUF model.`,
      remedy: 'Look for a repository whose name ends in "-GGUF".',
    })
  );
}

/** The smallest first. */
function ggufsAmong(repository: string, listed: HubFile[]): RepositoryModel[] {
  const files = new Map(listed.map((file) => [file.name, file]));
  return [...files.keys()]
    .filter((name) => /\.gguf$/i.test(name) && isFirstShard(name) && !/mmproj|imatrix$/i.test(stemOf(name)))
    .map((file) => ({
      name: `${repository}:${checkPath(file, repository)}`,
      repository,
      file,
      quantisation: quantisationOf(file),
      files: shardsOf(file).map((name) => files.get(name) ?? { name, bytes: 0 }),
    }))
    .sort((a, b) => downloadBytesOf(a) - downloadBytesOf(b));
}

export async function planFromRepository(hub: Hub, text: string, options: RetryOptions): Promise<DownloadPlan> {
  const { repository, selector } = parseRepository(text);
  const listed = await filesOf(hub, repository, "main", options);
  const matching =
    selector === undefined ? modelsIn(repository, listed) : meantBy(text, ggufsAmong(repository, listed));
  const [model] = matching;
  if (model && matching.length === 1) {
    const place = ModelStore.placeOf({ repository, file: model.file });
    const files = model.files.map((file) => requireHash(file, repository));
    return { name: model.name, repository, revision: "main", files, format: "gguf", place };
  }

  const choices = (model ? matching : modelsIn(repository, listed)).map(
    (each) => `${each.file} (${formatBytes(downloadBytesOf(each))})`,
  );
  throw new PilotlightError("bad-argument", {
    problem: model ? `${text} could mean ${choices.length} files.` : `${repository} has no "${String(selector)}".`,
    remedy: `After "${repository}:", give a quantisation or one of ${choices.join(", ")}.`,
  });
}

/** A model whose files we have pinned needs no listing. Otherwise the hub's hash must agree with any that we have. */
export async function planFromCatalogue(hub: Hub, model: CatalogueModel, options: RetryOptions): Promise<DownloadPlan> {
  const { repository, revision } = model;
  const listed = model.isPinned ? model.files : await filesOf(hub, repository, revision, options);
  const files = model.files.map(({ name, sha256 }) => {
    const file = requireHash(listed.find((each) => each.name === name) ?? { name, bytes: 0 }, repository);
    if (file.sha256 === (sha256 ?? file.sha256)) return file;
    throw new PilotlightError("download-failed", {
      problem: `${name} on the hub no longer has the SHA-256 hash that Pilotlight knows.`,
      remedy: `Update Pilotlight, or take the new file with \`pilotlight models pull ${repository}:${name}\`.`,
    });
  });
  return { ...model, files, place: ModelStore.placeOf(model) };
}

function filesOf(hub: Hub, repository: string, revision: string, options: RetryOptions): Promise<HubFile[]> {
  return withRetries(() => hub.listFiles(repository, revision), options).catch((error: unknown) => {
    throw hub.explain(error, repository);
  });
}

function requireHash({ name, bytes, sha256 = "" }: HubFile, repository: string): HashedFile {
  if (/^[\da-f]{64}$/.test(sha256) && Number.isSafeInteger(bytes) && bytes > 0) return { name, bytes, sha256 };
  throw new PilotlightError("download-failed", {
    problem: `${name} is missing from ${repository}, or the hub gives no size and SHA-256 hash to check it by.`,
    remedy: "Choose another file, or get it yourself and run `pilotlight models add`.",
  });
}

/** The hub's names become paths, on any system. */
function checkPath(file: string, repository: string): string {
  if (file.split("/").every((part) => /^[^.\\:\p{Cc}][^\\:\p{Cc}]*$/u.test(part))) return file;
  throw new PilotlightError("download-failed", {
    problem: `${repository} lists "${printable(file)}", a name that could point outside the model store.`,
    remedy: "Choose another repository, and check what HF_ENDPOINT names.",
  });
}
