import { Configuration } from "../app/configuration";
import { formatBytes } from "../base/bytes";
import { PilotlightError, problemOf } from "../base/errors";
import { createHome, findHome } from "../base/home";
import { cudaLibraryIn, probeBackend } from "../engine/compute-backends";
import { findCudaState, installCuda, removeCuda } from "../models/download/cuda";
import { warnUnlessHeard } from "./after-change";
import { downloadOptions, type InstallFlags, printOutcome, unloadModels } from "./install";
import { describeKept } from "./kept-files";
import { printJson } from "./output";
import { workerProgram } from "./worker-program";

export async function status({ json }: InstallFlags): Promise<void> {
  const state = await findCudaState(findHome(), chosenDevice());
  if (json) return printJson(state);
  const offer = `\`pilotlight cuda install\` downloads it (${formatBytes(state.downloadBytes)}).`;
  const next = state.obstacle ?? (state.installed ? "`pilotlight doctor` tries it." : offer);
  console.log(`CUDA support is ${state.installed ? "" : "not "}installed. ${next}`);
}

export async function install(flags: InstallFlags): Promise<void> {
  const home = findHome();
  const { obstacle, downloadBytes } = await findCudaState(home, chosenDevice());
  // With the files at hand nothing is wasted, and the trial decides.
  if (obstacle && !flags.file) {
    const remedy = "Nothing was downloaded. Pilotlight uses Vulkan or the CPU; `pilotlight doctor` shows which.";
    throw new PilotlightError("backend-unavailable", { problem: obstacle, remedy });
  }
  createHome(home);
  const card = await installCuda(home, { ...downloadOptions("CUDA", downloadBytes, flags), tryOut: tryCuda });
  await warnUnlessHeard(unloadModels());
  printOutcome(`CUDA support is installed, and computed on ${card}.`, cudaLibraryIn(home), flags);
}

async function tryCuda(library: string): Promise<string> {
  try {
    const options = { library, selfTestOn: chosenDevice() };
    return (await probeBackend("cuda", await workerProgram(), options)).description;
  } catch (error) {
    throw new PilotlightError("backend-unavailable", {
      problem: problemOf(error).problem,
      remedy:
        "Pilotlight goes on with Vulkan or the CPU. `pilotlight cuda install` tries again with what it has, and `pilotlight cuda remove` deletes that.",
    });
  }
}

function chosenDevice(): string {
  return new Configuration(findHome()).inspect().settings?.["engine.device"] ?? "";
}

export async function remove(): Promise<void> {
  const { wasThere, kept } = await removeCuda(findHome());
  if (wasThere) await warnUnlessHeard(unloadModels());
  const otherwise = kept.length > 0 ? "Nothing was deleted." : "CUDA support is not installed.";
  console.log((wasThere ? "Deleted CUDA support." : otherwise) + describeKept(kept));
}
