// What to tell someone whose model is in safetensors, which llama.cpp's script converts.
import { readdirSync } from "node:fs";
import { basename, dirname } from "node:path";
import { quote } from "shell-quote";
import { PilotlightError } from "../../base/errors";

const SAFETENSORS = /\.safetensors$/i;
/** In the Hugging Face cache, a model's own folder is named for a commit. */
const CACHED_NAME = /models--[^\\/]+--([^\\/]+)[\\/]snapshots[\\/][^\\/]+$/;

interface Source {
  /** Absolute, or within the clone of llama.cpp. */
  folder: string;
  name: string;
  /** The command that fills the folder. */
  download?: string;
}

/** Undefined unless `path` is a safetensors file, or a folder with one. */
export function explainLocalSafetensors(path: string): PilotlightError | undefined {
  const folder = SAFETENSORS.test(path) ? dirname(path) : path;
  const name = CACHED_NAME.exec(folder)?.[1] ?? basename(folder);
  return explain(`${path} is in safetensors, and Pilotlight runs GGUF.`, namesIn(folder), { folder, name });
}

/** Undefined unless the repository has safetensors files at its top. */
export function explainHubSafetensors(repository: string, files: string[]): PilotlightError | undefined {
  const name = basename(repository);
  // Not the script's --remote, which leaves out a chat template that has a file of its own.
  const download = `hf download ${repository} --local-dir models/${name}`;
  const atTop = files.filter((file) => !file.includes("/"));
  return explain(`${repository} has no GGUF model, only safetensors.`, atTop, {
    folder: `models/${name}`,
    name,
    download,
  });
}

function explain(problem: string, files: string[], source: Source): PilotlightError | undefined {
  if (!files.some((file) => SAFETENSORS.test(file))) return undefined;
  const elsewhere = 'A repository whose name ends in "-GGUF" may have it ready.';
  const remedy = files.includes("config.json")
    ? `To convert it, ${stepsToConvert(source)}${source.download ? ` ${elsewhere}` : ""}`
    : files.includes("adapter_config.json")
      ? "It is a LoRA adapter, so merge it into its base model first, and give that model's folder."
      : `It cannot be converted without the model's config.json beside it. ${elsewhere}`;
  return new PilotlightError("model-unsupported", { problem, remedy });
}

function stepsToConvert({ folder, name, download }: Source): string {
  const output = `${name.replaceAll(/^\W+|[^\w.-]+/g, "_")}-Q8_0.gguf`;
  const commands = [
    "pip install -r requirements/requirements-convert_hf_to_gguf.txt",
    ...(download ? [download] : []),
    `python convert_hf_to_gguf.py ${forShell(folder)} --outtype q8_0 --outfile ${output}`,
    `pilotlight models add ${output}`,
  ];
  return `in a clone of https://github.com/ggml-org/llama.cpp, run ${commands.map((each) => `\`${each}\``).join(", then ")}.`;
}

function forShell(path: string): string {
  return process.platform === "win32" ? `"${path}"` : quote([path]);
}

function namesIn(folder: string): string[] {
  try {
    return readdirSync(folder);
  } catch {
    return [];
  }
}
