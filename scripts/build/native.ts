import { spawnSync } from "node:child_process";
import { copyFileSync, existsSync, mkdirSync, readdirSync, rmSync } from "node:fs";
import { availableParallelism } from "node:os";
import { join } from "node:path";
import which from "which";
import { buildFolder, distFolder, llamaSource, root, target } from "../paths";
import { checkOutSource, fetchLibraries, type Flavour, LLAMA_RELEASE } from "./llama";

const FLAVOURS: Partial<Record<string, Flavour>> = { "linux-x64": "linux-x64-vulkan", "linux-arm64": "linux-arm64" };
const CORE_LIBRARY = /^lib(llama\.|ggml\.|ggml-base\.)/;
const BACKEND_LIBRARY = /^libggml-(cpu|vulkan|cuda)\b/;

/** Builds the addon and lays out dist/native: the addon and llama.cpp's core, with a folder for each back end. */
export function buildNative(): void {
  const flavour = FLAVOURS[target];
  if (!flavour) throw new Error(`Pilotlight builds on ${Object.keys(FLAVOURS).join(" and ")}, not on ${target}.`);
  for (const tool of ["git", "cmake"]) {
    if (!which.sync(tool, { nothrow: true })) throw new Error(`The build needs ${tool}. Install it and try again.`);
  }

  checkOutSource(llamaSource);
  const libraries = fetchLibraries(flavour);
  const core = readdirSync(libraries).filter((name) => CORE_LIBRARY.test(name));
  const addon = compile(core.map((name) => join(libraries, name)));

  // Removed rather than overwritten: a running engine has these files mapped.
  const output = join(distFolder, "native");
  rmSync(output, { recursive: true, force: true });
  mkdirSync(output, { recursive: true });
  copyFileSync(addon, join(output, "pilotlight.node"));
  for (const name of core) copyFileSync(join(libraries, name), join(output, name));
  copyFileSync(join(llamaSource, "LICENSE"), join(output, "LICENSE-llama.cpp.txt"));
  copyBackends(libraries, output);
  if (wantsCuda()) copyBackends(fetchLibraries("linux-x64-cuda"), output, "cuda");
}

/** CUDA's library is several times the size of all the rest, so only machines with the driver get it. */
function wantsCuda(): boolean {
  const choice = process.env.PILOTLIGHT_CUDA;
  return target === "linux-x64" && (choice ? choice === "1" : which.sync("nvidia-smi", { nothrow: true }) !== null);
}

function copyBackends(libraries: string, output: string, only?: string): void {
  for (const name of readdirSync(libraries)) {
    const backend = BACKEND_LIBRARY.exec(name)?.[1];
    if (!backend || (only && backend !== only)) continue;
    mkdirSync(join(output, backend), { recursive: true });
    copyFileSync(join(libraries, name), join(output, backend, name));
  }
}

function compile(libraries: string[]): string {
  const folder = join(buildFolder, "addon");
  const addon = join(folder, "Release", "pilotlight.node");
  if (!existsSync(addon)) console.log("Compiling the addon");
  const { status, stdout, stderr } = spawnSync(
    process.execPath,
    [
      require.resolve("cmake-js/bin/cmake-js"),
      "build",
      ...["--directory", join(root, "native"), "--out", folder, "--parallel", String(availableParallelism())],
      `--CDLLAMA_SOURCE=${llamaSource}`,
      `--CDLLAMA_LIBRARIES=${libraries.join(";")}`,
      `--CDLLAMA_RELEASE=${LLAMA_RELEASE}`,
    ],
    { cwd: root, encoding: "utf8" },
  );
  if (status !== 0) throw new Error(`${stdout}${stderr}\nThe addon did not compile. It needs a C++17 compiler.`);
  return addon;
}
