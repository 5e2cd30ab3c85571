import { join } from "node:path";
import { type Architecture, type Shape, TINY } from "../scripts/lib/architectures";
import { readVocabulary, writeRandomModel } from "../scripts/lib/random-model";
import { writeStarter } from "../scripts/lib/starter";

/** The benchmarks' models, each written on first use. All have the starter's vocabulary, with infill markers. */
export class BenchModels {
  private starterPath?: Promise<string>;
  private count = 0;

  constructor(private readonly folder: string) {}

  starter(): Promise<string> {
    return (this.starterPath ??= writeStarter(join(this.folder, "starter.gguf"), { withMarkers: true }));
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
