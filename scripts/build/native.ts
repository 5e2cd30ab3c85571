import { spawnSync } from "node:child_process";
import { copyFileSync, existsSync, mkdirSync, readdirSync, rmSync } from "node:fs";
import { availableParallelism } from "node:os";
import { basename, join, sep } from "node:path";
import which from "which";
import { buildFolder, distFolder, host, llamaSource, root, target } from "../paths";
import { checkOutSource, fetchLibraries, type Flavour, LLAMA_RELEASE } from "./llama";

interface Platform {
  /** Without it, llama.cpp is compiled from its source. */
  prebuilt?: Flavour;
  needs: string;
}

const PLATFORMS: Partial<Record<string, Platform>> = {
  "linux-x64": { prebuilt: "linux-x64-vulkan", needs: "a C++17 compiler" },
  // Its prebuilt libraries have ggml's barrier inlined, where ours cannot take its place.
  "linux-arm64": { needs: "a C++17 compiler" },
  "win32-x64": { needs: "Visual Studio's C++ tools and the Vulkan SDK" },
  "darwin-arm64": { needs: "Xcode's command-line tools" },
};

const CORE_LIBRARY = /^lib(llama\.|ggml\.|ggml-base\.)/;
const COMMON_LIBRARY = /^libllama-common\./;
const BACKEND_LIBRARY = /^(?:lib)?ggml-(cpu|vulkan|metal)\b/;
const COMPILED = /\.(node|dll|dylib|so)$/;

/** Builds the addon and lays out dist/native: the addon and what it links to, with a folder for each back end. */
export function buildNative(): void {
  const platform = PLATFORMS[target];
  if (!platform) throw new Error(`Pilotlight builds for ${Object.keys(PLATFORMS).join(", ")}, and not for ${target}.`);
  for (const tool of ["git", "cmake"]) {
    if (!which.sync(tool, { nothrow: true })) throw new Error(`The build needs ${tool}. Install it and try again.`);
  }

  checkOutSource(llamaSource);
  const prebuilt = platform.prebuilt && fetchLibraries(platform.prebuilt);
  const core = prebuilt ? filesIn(prebuilt, CORE_LIBRARY) : [];
  const common = prebuilt ? filesIn(prebuilt, COMMON_LIBRARY) : [];
  const backends = prebuilt ? filesIn(prebuilt, BACKEND_LIBRARY) : [];
  const compiled = filesIn(compile(platform, core, common), COMPILED);

  // Removed rather than overwritten: a running engine has these files mapped.
  const output = join(distFolder, "native");
  rmSync(output, { recursive: true, force: true });
  for (const file of [...compiled, ...core, ...common, ...backends]) {
    const folder = join(output, BACKEND_LIBRARY.exec(basename(file))?.[1] ?? "");
    mkdirSync(folder, { recursive: true });
    copyFileSync(file, join(folder, basename(file)));
  }
}

function filesIn(folder: string, pattern: RegExp): string[] {
  return readdirSync(folder).flatMap((name) => (pattern.test(name) ? join(folder, name) : []));
}

/** Returns the folder of what was compiled. */
function compile({ prebuilt, needs }: Platform, libraries: string[], common: string[]): string {
  const folder = join(buildFolder, `addon-${target}`);
  const output = join(folder, "Release");
  if (!existsSync(join(output, "templates.node"))) {
    // cmake-js never configures again where it finds a cache, even one left by a failure.
    rmSync(join(folder, "CMakeCache.txt"), { force: true });
    console.log(`Compiling the addon${prebuilt ? "" : " and llama.cpp"}`);
  }
  const { status, stdout, stderr } = spawnSync(
    process.execPath,
    [
      require.resolve("cmake-js/bin/cmake-js"),
      "build",
      ...["--directory", join(root, "native"), "--out", folder, "--parallel", String(availableParallelism())],
      // CMake takes a backslash for an escape.
      `--CDLLAMA_SOURCE=${llamaSource.replaceAll(sep, "/")}`,
      ...(prebuilt ? [`--CDLLAMA_LIBRARIES=${libraries.join(";")}`, `--CDLLAMA_COMMON=${common.join(";")}`] : []),
      `--CDLLAMA_RELEASE=${LLAMA_RELEASE}`,
      ...(target === host ? [] : [`--CDCMAKE_TOOLCHAIN_FILE=${crossToolchain()}`]),
    ],
    { cwd: root, encoding: "utf8", maxBuffer: Infinity },
  );
  if (status === 0) return output;
  rmSync(join(folder, "CMakeCache.txt"), { force: true });
  const remedy = target === host ? `It needs ${needs}.` : `It needs the compiler that ${crossToolchain()} names.`;
  throw new Error(`${stdout}${stderr}\nThe addon did not compile. ${remedy}`);
}

function crossToolchain(): string {
  const file = join(root, "native", "cmake", `cross-${target}.cmake`);
  if (process.platform === "linux" && existsSync(file)) return file;
  throw new Error(`No cross-compiler builds for ${target} on ${host}. Unset PILOTLIGHT_TARGET, and build there.`);
}
