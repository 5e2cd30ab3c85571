import { launchEngine, type RunningEngine } from "../../service/engine/launch";
import type { EngineTarget } from "../../service/engine/placement";
import { distFolder } from "../paths";

/** A real engine process with no service around it. */
export async function startBareEngine(
  path: string,
  options: Partial<EngineTarget> = {},
): Promise<RunningEngine & AsyncDisposable> {
  const model = { name: "the model", path, bytes: 0, identity: "" };
  const target: EngineTarget = {
    model,
    backend: "cpu",
    threads: 1,
    contextTokens: 4096,
    device: "",
    kvType: "auto",
    gpuBytes: 0,
    gpuLayers: -1,
    splitsAcrossGpus: false,
    ...options,
  };
  const running = await launchEngine(
    { target, standsIn: false },
    { distFolder, nodePath: process.execPath, log: console.error },
  );
  return { ...running, [Symbol.asyncDispose]: () => running.stop() };
}
