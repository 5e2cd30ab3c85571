import { join } from "node:path";
import type { Choice, ContextOptions, Device, EngineControl, Estimate, Feed, ModelInfo, Offload } from "./engine";
import type { Stops } from "./run";

/** What native/addon.cpp exports. */
export interface Addon {
  /** Resolves to the library that suits this processor best. */
  loadCpuBackend(folder: string): Promise<string>;
  loadGpuBackend(library: string): Promise<void>;
  listGpus(): Promise<Device[]>;
  /** Computes on this device and checks the result. A back end with no kernels for it may abort instead. */
  checkGpu(name: string): Promise<void>;
  estimate: (path: string, offload: Offload, context: ContextOptions) => Promise<Estimate>;
  loadModel(path: string, offload: Offload, draftPath?: string): Promise<NativeEngine>;
}

export interface NativeEngine extends Omit<EngineControl, "step" | "draftStep"> {
  step(feeds: Feed[], threads: number): Promise<Choice[][]>;
  /** `onPicks` hears of the first pick at once, and of later ones together, `reportMs` apart. It may hear late. */
  run(
    feed: Feed,
    threads: number,
    stops: Stops,
    onPicks: (picks: Choice[]) => void,
    reportMs: number,
  ): Promise<Choice[]>;
  interrupt(): void;
  draftStep(feed: Feed, threads: number): Promise<Choice[][]>;
  describe(): ModelInfo;
  stateLength(buffer: number): number;
  readState(buffer: number, offset: number, chunk: Uint8Array): void;
  writeState(buffer: number, offset: number, chunk: Uint8Array): void;
}

export function loadAddon(nativeFolder: string): Addon {
  // Windows looks for a back end's own libraries in the working folder, and so do the prebuilt Linux ones, whose search
  // path has an empty entry. It must not be a project that someone else wrote.
  process.chdir(nativeFolder);
  const module = { exports: {} };
  process.dlopen(module, join(nativeFolder, "pilotlight.node"));
  return module.exports as Addon;
}
