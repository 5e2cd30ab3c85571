import { join } from "node:path";
import { type Architecture, HALF_BILLION, type Shape, TINY } from "../scripts/lib/architectures";
import { bundledVocabulary, readVocabulary, withCoderMarkers, writeRandomModel } from "../scripts/lib/random-model";
import { writeStarter } from "../scripts/lib/starter";

/** The benchmarks' models, each written on first use. All have infill markers. */
export class BenchModels {
  private starterPath?: Promise<string>;
  private count = 0;

  constructor(private readonly folder: string) {}

  starter(): Promise<string> {
    return (this.starterPath ??= writeStarter(join(this.folder, "starter.gguf"), { withMarkers: true }));
  }

  /** With its own vocabulary, whose size is much of the cost of loading it. */
  async halfBillion(): Promise<string> {
    const vocabulary = withCoderMarkers(await bundledVocabulary("qwen2"));
    return writeRandomModel(join(this.folder, "half-billion.gguf"), {
      architecture: "dense",
      shape: HALF_BILLION,
      vocabulary,
    });
  }

  async random(architecture: Architecture, shape: Shape = TINY): Promise<string> {
    const vocabulary = await readVocabulary(await this.starter());
    return writeRandomModel(join(this.folder, `${architecture}-${this.count++}.gguf`), {
      architecture,
      shape,
      vocabulary,
    });
  }
}

export interface BenchContext {
  models: BenchModels;
  threads: number;
  /** Short slices, to check that the benchmarks run. Their figures are not to be quoted. */
  quick: boolean;
}
