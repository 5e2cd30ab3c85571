import { existsSync } from "node:fs";
import { basename, join, resolve } from "node:path";
import { messageOf, PilotlightError } from "../base/errors";
import { findHome, type Home } from "../base/home";
import type { ComputeBackend } from "../protocol/messages";
import type { Device } from "./engine";
import { EngineProcess, type WorkerProgram } from "./engine-process";
import { LLAMA_PACKAGE_VERSION } from "./llama-release";
import { checkNotOwnNode, explainOldLibraries } from "./runtime";

export const BACKENDS_BY_PREFERENCE: readonly ComputeBackend[] =
  process.platform === "darwin" ? ["metal", "cpu"] : ["cuda", "vulkan", "cpu"];

const TITLES: Record<ComputeBackend, string> = {
  cuda: "CUDA",
  vulkan: "Vulkan",
  metal: "Metal",
  cpu: "The CPU back end",
};

/** The variable through which a back end is shown only some cards. */
export const VISIBLE_CARDS: Partial<Record<ComputeBackend, string>> = {
  cuda: "CUDA_VISIBLE_DEVICES",
  vulkan: "GGML_VK_VISIBLE_DEVICES",
};

export interface OpenOptions {
  /** A value for the variable in `VISIBLE_CARDS`. */
  visibleCards?: string;
  /** A library to load in place of the back end's usual one. */
  library?: string;
  /** If given, the back end must pass a test computation: on the card of this name or address, or else on its best. */
  selfTestOn?: string;
  /** A file to start reading from the disk while the driver starts. */
  readsAhead?: string;
}

export interface OpenBackend {
  process: EngineProcess;
  /** Best first. None on the CPU. */
  devices: Device[];
  description: string;
}

/** A discrete card before an integrated one, then the most free memory. */
export function bestFirst(devices: Device[]): Device[] {
  return devices.toSorted((a, b) => Number(a.integrated) - Number(b.integrated) || b.freeBytes - a.freeBytes);
}

/**
 * How the setting `engine.device` names this card. An index would name another card once a driver or a back end
 * changed.
 */
export function identityOf({ busId, description }: Device): string {
  return busId || description;
}

export function findNamed<Card extends Pick<Device, "busId" | "description">>(
  devices: Card[],
  setting: string,
): Card | undefined {
  const wanted = setting.trim().toLowerCase();
  return devices.find(({ busId, description }) => [busId, description].some((id) => id && id.toLowerCase() === wanted));
}

/** Mesa's Vulkan device that computes on the CPU. */
export function isSoftware({ description }: Device): boolean {
  return description.startsWith("llvmpipe");
}

export function usesHostMemory(device: Device): boolean {
  return device.integrated || isSoftware(device);
}

/** Outside the extension, so that it outlives an update, and named for the one llama.cpp that it fits. */
export function cudaLibraryIn(home: Home): string {
  return join(home.folder, "cuda", LLAMA_PACKAGE_VERSION, libraryNameOf("cuda"));
}

/** CMake names a loadable module .so on macOS too. */
function libraryNameOf(backend: ComputeBackend): string {
  return process.platform === "win32" ? `ggml-${backend}.dll` : `libggml-${backend}.so`;
}

/**
 * Starts an engine process on one back end. Each attempt has its own process, so a driver that fails leaves no trace.
 */
export async function openBackend(
  backend: ComputeBackend,
  program: WorkerProgram,
  { visibleCards, library, selfTestOn, readsAhead }: OpenOptions = {},
): Promise<OpenBackend> {
  const nativeFolder = join(program.distFolder, "native");
  // From the engine's working folder: on Windows, ggml misreads a path with letters outside the ANSI code page.
  const gpuLibrary =
    library ?? (backend === "cuda" ? cudaLibraryIn(findHome()) : join(backend, libraryNameOf(backend)));
  if (!existsSync(resolve(nativeFolder, backend === "cpu" ? "cpu" : gpuLibrary))) {
    throw unavailable(backend, backend === "cuda" ? "it has not been downloaded" : "this build does not include it");
  }

  const variable = VISIBLE_CARDS[backend];
  const process = new EngineProcess(program, { env: variable && visibleCards ? { [variable]: visibleCards } : {} });
  let ifItEnds = "its process ended on starting";
  let hasStarted = false;
  try {
    await process.calls.loadAddon();
    hasStarted = true;
    if (readsAhead) await process.calls.readAhead(readsAhead);
    const cpuLibrary = await process.calls.loadCpuBackend(join(nativeFolder, "cpu"));
    if (backend === "cpu") return { process, devices: [], description: `CPU (${variantOf(cpuLibrary)})` };

    await process.calls.loadGpuBackend(gpuLibrary);
    const devices = bestFirst(await process.calls.listGpus());
    if (!devices[0]) throw new Error("it found no GPU");
    if (selfTestOn === undefined) return { process, devices, description: devices[0].description };

    const { name, description } = findNamed(devices, selfTestOn) ?? devices[0];
    ifItEnds = `it cannot compute on the ${description}`;
    await process.calls.checkGpu(name);
    return { process, devices, description };
  } catch (error) {
    await process.stop();
    if (!hasStarted && error instanceof PilotlightError) checkNotOwnNode(program.nodePath);
    const reason = error instanceof PilotlightError ? ifItEnds : messageOf(error);
    throw (await explainOldLibraries(reason, program.nodePath)) ?? unavailable(backend, reason);
  }
}

/** What `openBackend` finds, from a process that has ended by the time this resolves. */
export async function probeBackend(...args: Parameters<typeof openBackend>): Promise<Omit<OpenBackend, "process">> {
  const { process, ...found } = await openBackend(...args);
  await process.stop();
  return found;
}

export async function listDevices(...args: Parameters<typeof openBackend>): Promise<Device[]> {
  return (await probeBackend(...args)).devices;
}

function variantOf(cpuLibrary: string): string {
  return /ggml-cpu-(.+)\.\w+$/.exec(basename(cpuLibrary))?.[1] ?? "generic";
}

function unavailable(backend: ComputeBackend, reason: string): PilotlightError {
  const problem = `${TITLES[backend]} is not available: ${reason}.`;
  return new PilotlightError("backend-unavailable", { problem, remedy: remedyFor(backend, reason) });
}

function remedyFor(backend: ComputeBackend, reason: string): string {
  if (backend === "cpu") {
    return "See service.log in Pilotlight's folder. Install the package made for this platform, and check that no antivirus program blocks its files.";
  }
  if (/libcu(dart|blas)/.test(reason)) return "`pilotlight cuda install` downloads NVIDIA's libraries.";
  return 'Set "engine.backend" to "auto"; `pilotlight doctor` shows what works here.';
}
