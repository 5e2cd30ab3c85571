// Asks llama.cpp whether it can load a model, in a dry run on the CPU, and remembers the answer until the file changes.
import { readFileSync } from "node:fs";
import writeFileAtomic from "write-file-atomic";
import { hasCode, PilotlightError, type Problem, problemOf } from "../../base/errors";
import { VERSION } from "../../base/version";
import { type OpenBackend, openBackend } from "../../engine/compute-backends";
import type { ContextOptions, Estimate } from "../../engine/engine";
import type { WorkerProgram } from "../../engine/engine-process";
import { explainEngineError, isModelFault } from "../../engine/explain";
import { inspectModel, type ModelFile } from "../gguf/model-file";

const VERDICTS_MAX = 1000;
const SMALLEST: ContextOptions = {
  tokens: 256,
  sequences: 1,
  stepTokens: 32,
  picksPerStep: 1,
  threads: 1,
  flashAttention: true,
  kvType: "f16",
};

export class ModelChecker implements AsyncDisposable {
  private readonly verdicts: Map<string, Problem | null>;
  private engine?: Promise<OpenBackend>;
  private hasUnsavedVerdicts = false;
  private isDisposed = false;

  constructor(
    private readonly cachePath: string,
    private readonly program: () => Promise<WorkerProgram>,
  ) {
    this.verdicts = new Map(readCache(cachePath));
  }

  /** Null if it loads, and undefined if that is not known. */
  verdictOn(file: ModelFile): Problem | null | undefined {
    return this.verdicts.get(keyOf(file));
  }

  async check(file: ModelFile): Promise<Problem | null> {
    const known = this.verdictOn(file);
    if (known !== undefined) return known;
    const verdict = await this.dryRun(file).then(
      () => null,
      (error: unknown) => {
        if (!isModelFault(error)) throw error;
        return problemOf(error);
      },
    );
    this.verdicts.set(keyOf(file), verdict);
    this.hasUnsavedVerdicts = true;
    return verdict;
  }

  async dryRun(file: ModelFile): Promise<Estimate> {
    inspectModel(file.path);
    if (this.isDisposed) throw new Error("the checker has been closed");
    const { process } = await (this.engine ??= this.program().then((program) => openBackend("cpu", program)));
    try {
      return await process.calls.estimate(file.path, { devices: [], layers: 0 }, SMALLEST);
    } catch (error) {
      if (!hasCode(error, "engine-died", "context-unsupported") || this.wasStopped()) {
        throw explainEngineError(error, file);
      }
      // llama.cpp aborts on some files, and there may be more to check.
      this.engine = undefined;
      await process.stop();
      throw new PilotlightError("model-unsupported", {
        problem: `llama.cpp fails on ${file.path}.`,
        remedy: "Choose another model; `pilotlight models list` names some.",
      });
    }
  }

  async [Symbol.asyncDispose](): Promise<void> {
    this.isDisposed = true;
    await (await this.engine?.catch(() => undefined))?.process.stop();
    const cache = { release: VERSION, verdicts: [...this.verdicts].slice(-VERDICTS_MAX) };
    // A folder that cannot be written only costs the next command time.
    if (this.hasUnsavedVerdicts) await writeFileAtomic(this.cachePath, JSON.stringify(cache)).catch(() => undefined);
  }

  private wasStopped(): boolean {
    return this.isDisposed;
  }
}

/** The path is part of the key because a verdict's message quotes it. */
function keyOf({ identity, path }: ModelFile): string {
  return `${identity} ${path}`;
}

function readCache(path: string): [string, Problem | null][] {
  try {
    const cache = JSON.parse(readFileSync(path, "utf8")) as { release: string; verdicts: [string, Problem | null][] };
    return cache.release === VERSION ? [...new Map(cache.verdicts)] : [];
  } catch {
    return [];
  }
}
