import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { onTestFinished } from "vitest";

const PROXY_VARIABLES = ["HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY"].flatMap((name) => [name, name.toLowerCase()]);
const CACHE_VARIABLES = ["XDG_CACHE_HOME", "HF_HOME", "HF_HUB_CACHE", "HUGGINGFACE_HUB_CACHE", "LLAMA_CACHE"];
const TOKEN_VARIABLES = ["HF_TOKEN", "HUGGING_FACE_HUB_TOKEN", "HF_TOKEN_PATH", "HF_HUB_DISABLE_IMPLICIT_TOKEN"];

/** An empty home folder, and an environment without the developer's own models, token, proxy and GPU. */
export function cleanUser() {
  const folder = mkdtempSync(join(tmpdir(), "pilotlight user é-"));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  const env = {
    ...Object.fromEntries(
      [...PROXY_VARIABLES, ...CACHE_VARIABLES, ...TOKEN_VARIABLES].map((name) => [name, undefined]),
    ),
    HOME: folder,
    OLLAMA_MODELS: join(folder, ".ollama", "models"),
    VK_ICD_FILENAMES: "/nonexistent",
    CUDA_VISIBLE_DEVICES: "",
  };
  const write = (name, bytes) => {
    const path = join(folder, name);
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, bytes);
    return path;
  };
  return { folder, env, write };
}

export async function listModels(sandbox, ...flags) {
  return JSON.parse((await sandbox.cli("models", "list", "--json", ...flags)).stdout);
}

export async function installedModels(sandbox, ...flags) {
  return (await listModels(sandbox, ...flags)).filter(({ installed }) => installed);
}
