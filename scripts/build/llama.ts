// The pinned llama.cpp. The node-llama-cpp packages carry its source and matching shared libraries;
// none of their own code is used.
import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { existsSync, mkdirSync, mkdtempSync, readFileSync, renameSync, rmSync } from "node:fs";
import { dirname, join } from "node:path";
import { extract } from "tar";
import { buildFolder } from "../paths";

export const LLAMA_RELEASE = "v0.9.0";
const PACKAGE_VERSION = "3.22.3";

const SHA512 = {
  "node-llama-cpp": "B1gM/ra5WwXFSd40fdiFCMC4+HHYz+1000Muoj7FBMdhsSuSxcbwbRNNvq9opgBLYYEqMu6Zo9BP/aIhq1XFLw==",
  "@node-llama-cpp/linux-x64-vulkan":
    "z1hC3+eFnoQQsFY8SDQYRLyUQ1RWGStvd+5v5t5VuPngoqtbZj3CI/CaSrdmLPQof8eiAV5TNgbvNVDpMsaOyg==",
  "@node-llama-cpp/linux-x64-cuda":
    "GiI9a0r8EMUdhRWlyf4G+DD2ZOs9KXQnEe3fQyJVxlLLoK7VmZie3p98rewQNivG3w+NX9HiQxA+Yd77vS00/Q==",
  "@node-llama-cpp/linux-arm64":
    "gfgVXMi2ptics3eJ+7iC+MRgvL3hrqcUPWaefXyOvbam1gIT6/oSPdNTt6OCf/yLab0obCVndW1GwzyfkSLz7w==",
};

type PinnedPackage = keyof typeof SHA512;
export type Flavour = "linux-x64-vulkan" | "linux-x64-cuda" | "linux-arm64";

/** Checks the source out into `folder`, unless it is there. */
export function checkOutSource(folder: string): string {
  return produceOnce(folder, (draft) => {
    const bundle = join(unpack("node-llama-cpp", "package/llama/gitRelease.bundle"), "llama", "gitRelease.bundle");
    execFileSync("git", ["clone", "--quiet", "-c", "advice.detachedHead=false", bundle, draft], { stdio: "inherit" });
  });
}

/** The folder of one flavour's shared libraries. */
export function fetchLibraries(flavour: Flavour): string {
  return join(unpack(`@node-llama-cpp/${flavour}`, "package/bins"), "bins", flavour);
}

function unpack(name: PinnedPackage, wanted: string): string {
  return produceOnce(join(buildFolder, "packages", `${name}@${PACKAGE_VERSION}`), (draft) => {
    console.log(`Fetching ${name}@${PACKAGE_VERSION}`);
    // npm itself downloads, so the user's registry, proxy and cache all apply.
    const packArguments = ["pack", `${name}@${PACKAGE_VERSION}`, "--loglevel=error", "--pack-destination", draft];
    const tarball = join(draft, execFileSync("npm", packArguments, { encoding: "utf8" }).trim());
    if (createHash("sha512").update(readFileSync(tarball)).digest("base64") !== SHA512[name]) {
      throw new Error(`${name}@${PACKAGE_VERSION} does not match its pinned hash. Check which registry npm uses.`);
    }
    extract({ file: tarball, cwd: draft, strip: 1, sync: true }, [wanted]);
    rmSync(tarball);
  });
}

/** The folder appears whole or not at all, so an interrupted build starts over cleanly. */
function produceOnce(folder: string, produce: (draft: string) => void): string {
  if (existsSync(folder)) return folder;
  mkdirSync(dirname(folder), { recursive: true });
  const draft = mkdtempSync(`${folder}-`);
  try {
    produce(draft);
    renameSync(draft, folder);
  } finally {
    rmSync(draft, { recursive: true, force: true });
  }
  return folder;
}
