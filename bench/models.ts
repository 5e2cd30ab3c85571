import { join } from "node:path";
import { type Architecture, HALF_BILLION, type Shape, TINY } from "../scripts/lib/architectures";
import { bundledVocabulary, readVocabulary, withCoderMarkers, writeRandomModel } from "../scripts/lib/random-model";
import { writeStarter } from "../scripts/lib/starter";
import type { ComputeBackend } from "../service/protocol/messages";
import type { BarGroup } from "./chart";

/** The benchmarks' models, each written on first use. All have infill markers. */
export class BenchModels {
  private starterPath?: Promise<string>;
  private halfBillionPath?: Promise<string>;
  private count = 0;

  constructor(private readonly folder: string) {}

  starter(): Promise<string> {
    return (this.starterPath ??= writeStarter(join(this.folder, "starter.gguf"), { withMarkers: true }));
  }

  halfBillion(): Promise<string> {
    return (this.halfBillionPath ??= this.withQwenVocabulary("half-billion", HALF_BILLION));
  }

  /** It steps about as quickly on a CPU as a real model does on a card. */
  fast(): Promise<string> {
    return this.withQwenVocabulary("fast", TINY);
  }

  async random(architecture: Architecture, shape: Shape = TINY): Promise<string> {
    const vocabulary = await readVocabulary(await this.starter());
    return writeRandomModel(join(this.folder, `${architecture}-${this.count++}.gguf`), {
      architecture,
      shape,
      vocabulary,
    });
  }

  /** The vocabulary's size is much of the cost of loading a model, and of picking a token. */
  private async withQwenVocabulary(name: string, shape: Shape): Promise<string> {
    const vocabulary = withCoderMarkers(await bundledVocabulary("qwen2"));
    return writeRandomModel(join(this.folder, `${name}.gguf`), { architecture: "dense", shape, vocabulary });
  }
}

/** What the benchmarks that also run in the GPU kit need. */
export interface SpeedContext {
  /** The starter is for what depends on the text, and the 0.5B shape for time. */
  models: Pick<BenchModels, "starter" | "halfBillion" | "fast">;
  backend: ComputeBackend;
  hasBaseline: boolean;
  threads: number;
  /** Short slices, to check that the benchmarks run. Their figures are not to be quoted. */
  quick: boolean;
  drawChart?: (groups: BarGroup[]) => Promise<void>;
}

export interface BenchContext extends SpeedContext {
  models: BenchModels;
}

export function settingsFor(model: string, { backend, threads }: SpeedContext): Record<string, unknown> {
  return { "completion.model": model, "engine.backend": backend, "engine.threads": threads, "idle.stepAside": false };
}
