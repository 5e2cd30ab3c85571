import { join } from "node:path";
import type {
  Choice,
  ContextOptions,
  Device,
  EngineControl,
  Estimate,
  Feed,
  KnownModel,
  ModelInfo,
  Offload,
  Stops,
} from "./engine";
import type { TemplateAddon } from "./template-calls";

/** Buffers for saved state need no model, so that they can be filled while one loads. */
export interface NativeBuffers extends Pick<EngineControl, "allocateState" | "freeState"> {
  stateLength(buffer: number): number;
  readState(buffer: number, offset: number, chunk: Uint8Array): void;
  writeState(buffer: number, offset: number, chunk: Uint8Array): void;
}

/** What native/addon.cpp exports, beside `NativeBuffers`. */
export interface Addon {
  /** Starts to bring a file into the system's cache. */
  readAhead(path: string): void;
  /** Resolves to the library that suits this processor best. */
  loadCpuBackend(folder: string): Promise<string>;
  loadGpuBackend(library: string): Promise<void>;
  listGpus(): Promise<Device[]>;
  /** Computes on this device and checks the result. A back end with no kernels for it may abort instead. */
  checkGpu(name: string): Promise<void>;
  estimate: (path: string, offload: Offload, context: ContextOptions) => Promise<Estimate>;
  /** Given what an earlier process found in the same file, it leaves the vocabulary until `loadTokenizer`. */
  loadModel(path: string, offload: Offload, draftPath?: string, known?: KnownModel): Promise<NativeEngine>;
}

export interface NativeEngine extends Omit<EngineControl, "step" | "draftStep" | keyof NativeBuffers> {
  step(feeds: Feed[], threads: number): Promise<Choice[][]>;
  /** `onPicks` hears of the first pick at once, and of later ones together, `reportMs` apart. It may hear late. */
  run(
    feeds: Feed[],
    threads: number,
    stops: Stops,
    onPicks: ((picks: Choice[]) => void) | undefined,
    reportMs: number,
  ): Promise<Choice[][]>;
  interrupt(): void;
  draftStep(feed: Feed, threads: number): Promise<Choice[][]>;
  describe(): ModelInfo;
  loadTokenizer(): Promise<boolean>;
}

export function loadAddon(nativeFolder: string): Addon & NativeBuffers {
  return load(nativeFolder, "pilotlight.node") as Addon & NativeBuffers;
}

export function loadTemplateAddon(nativeFolder: string): TemplateAddon {
  return load(nativeFolder, "templates.node") as TemplateAddon;
}

function load(nativeFolder: string, name: string): object {
  // Windows looks for a back end's own libraries in the working folder, and so do the prebuilt Linux ones, whose search
  // path has an empty entry. It must not be a project that someone else wrote.
  process.chdir(nativeFolder);
  const module = { exports: {} };
  process.dlopen(module, join(nativeFolder, name));
  return module.exports;
}
