import { join } from "node:path";
import type { Device, Engine, ModelInfo } from "./engine";

/** What native/addon.cpp exports. */
export interface Addon {
  /** Resolves to the library that suits this processor best. */
  loadCpuBackend(folder: string): Promise<string>;
  loadGpuBackend(library: string): Promise<Device[]>;
  /** An empty `device` means the CPU. */
  loadModel(path: string, device: string): Promise<Engine & { describe(): ModelInfo }>;
}

export function loadAddon(nativeFolder: string): Addon {
  const module = { exports: {} };
  process.dlopen(module, join(nativeFolder, "pilotlight.node"));
  return module.exports as Addon;
}
