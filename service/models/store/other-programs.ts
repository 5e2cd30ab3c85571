// Where other programs keep their models. They are used in place, and never written to.
import { readFileSync } from "node:fs";
import { homedir } from "node:os";
import { join, normalize } from "node:path";
import { parse } from "jsonc-parser";
import { globSync } from "tinyglobby";
import * as z from "zod";
import type { Source } from "../../protocol/models";
import { isFirstShard } from "../gguf/shards";
import { isSidecar } from "../gguf/sidecars";
import { hubCacheFolder } from "../hub-folders";

export interface FoundModel {
  path: string;
  source: Source;
  /** If the file's own will not do. */
  name?: string;
}

const OLLAMA_MODEL_LAYER = "application/vnd.ollama.image.model";
const ollamaManifest = z.object({ layers: z.array(z.object({ mediaType: z.string(), digest: z.string() })) });
const lmStudioSettings = z.object({ downloadsFolder: z.string() });

export function findOtherProgramsModels(env: NodeJS.ProcessEnv = process.env): FoundModel[] {
  const home = homedir();
  const cache = env.XDG_CACHE_HOME || join(home, ".cache");
  const systemCache =
    (process.platform === "darwin" && join(home, "Library", "Caches")) ||
    (process.platform === "win32" && env.LOCALAPPDATA) ||
    cache;
  const from = (source: Source, paths: string[]): FoundModel[] => paths.map((path) => ({ path, source }));
  // Ollama drops these, since cmd.exe's `set` and Windows' settings keep the quotes around a value.
  const chosenForOllama = env.OLLAMA_MODELS?.trim().replaceAll(/^["']+|["']+$/g, "");
  const ollamaStores = chosenForOllama
    ? [chosenForOllama]
    : [home, "/usr/share/ollama"].map((folder) => join(folder, ".ollama", "models"));
  return [
    ...from("huggingface", ggufsIn(hubCacheFolder(env), 5, "models--*/snapshots/")),
    // llama.cpp once kept files flat here. It now uses the Hugging Face layout, here too if the variable is set.
    ...from("llama.cpp", ggufsIn(env.LLAMA_CACHE || join(systemCache, "llama.cpp"), 5)),
    ...ollamaStores.flatMap(ollamaModels),
    ...lmStudioFolders(home).flatMap((folder) => from("lm-studio", ggufsIn(folder, 4))),
  ];
}

/** The first shard of each model, at most `depth` folders down. */
export function ggufsIn(folder: string, depth: number, under: string = ""): string[] {
  const options = { cwd: folder, absolute: true, deep: depth, caseSensitiveMatch: false, expandDirectories: false };
  // A glob's results have forward slashes, even on Windows.
  return globSync(`${under}**/*.gguf`, options)
    .map(normalize)
    .filter((path) => isFirstShard(path) && !isSidecar(path))
    .sort();
}

/** A manifest at HOST/OWNER/MODEL/TAG names the blob that holds the weights. */
function ollamaModels(store: string): FoundModel[] {
  return globSync("*/*/*/*", { cwd: join(store, "manifests"), expandDirectories: false })
    .sort()
    .flatMap((manifest) => {
      const layers = readJson(join(store, "manifests", manifest), ollamaManifest)?.layers;
      const digest = layers?.find(({ mediaType }) => mediaType === OLLAMA_MODEL_LAYER)?.digest ?? "";
      if (!/^sha256:[\da-f]{64}$/.test(digest)) return [];
      const name = manifest.replace(/^registry\.ollama\.ai\/(library\/)?/, "").replace(/\/(?=[^/]*$)/, ":");
      return { name, source: "ollama", path: join(store, "blobs", digest.replace(":", "-")) };
    });
}

function lmStudioFolders(home: string): string[] {
  const pointed = readText(join(home, ".lmstudio-home-pointer"))?.trim();
  return [...(pointed ? [pointed] : []), join(home, ".lmstudio"), join(home, ".cache", "lm-studio")].map(
    (folder) => readJson(join(folder, "settings.json"), lmStudioSettings)?.downloadsFolder || join(folder, "models"),
  );
}

/** Another program's file that is absent or broken is that program's business. */
function readText(path: string): string | undefined {
  try {
    return new TextDecoder().decode(readFileSync(path));
  } catch {
    return undefined;
  }
}

function readJson<T>(path: string, schema: z.ZodType<T>): T | undefined {
  return schema.safeParse(parse(readText(path) ?? "")).data;
}
