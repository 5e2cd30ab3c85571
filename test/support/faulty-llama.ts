import { execFileSync } from "node:child_process";
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { distFolder, llamaSource } from "../../scripts/paths";

/** Compiles faulty-llama.cpp into the sandbox, and returns the environment that loads it. */
export function faultyLlama({ home }) {
  const library = join(home.folder, "faulty-llama.so");
  const llama = readdirSync(join(distFolder, "native")).find((name) => name.startsWith("libllama."));
  const includes = ["include", "ggml/include"].map((folder) => `-I${join(llamaSource, folder)}`);
  const source = join(import.meta.dirname, "faulty-llama.cpp");
  execFileSync("c++", ["-shared", "-fPIC", ...includes, `-DLLAMA_LIBRARY="${llama}"`, source, "-o", library]);
  return { env: { LD_PRELOAD: library, PILOTLIGHT_HOME: home.folder } };
}
