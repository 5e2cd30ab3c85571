import { defaultThreads } from "../../service/engine/threads";
import type { ComputeBackend } from "../../service/protocol/messages";
import type { SpeedContext } from "../models";
import { output } from "../report";
import { SPEED_BENCHMARKS } from "../speed";

type Benchmark = (context: SpeedContext) => Promise<void>;

export interface BenchOptions {
  backend: ComputeBackend;
  halfBillion: string;
  fast: () => Promise<string>;
  /** The kit has no room for a trained model. */
  starter?: string;
  quick: boolean;
}

/** `names` is a list with commas, or "all". */
export function chooseBenchmarks(names: string): Benchmark[] {
  const all = new Map(Object.entries(SPEED_BENCHMARKS));
  return (names === "all" ? [...all.keys()] : names.split(",")).map((name) => {
    const benchmark = all.get(name);
    if (!benchmark) throw new Error(`There is no benchmark ${name}. Choose from ${[...all.keys()].join(", ")} or all.`);
    return benchmark;
  });
}

/** Those of `npm run bench`, against the baseline if PILOTLIGHT_BASELINE names a build of it. */
export async function runBenchmarks(
  benchmarks: Benchmark[],
  { backend, halfBillion, fast, starter, quick }: BenchOptions,
  say: (text: string) => void,
): Promise<void> {
  output.write = say;
  say("Benchmarks of `npm run bench`, on this back end.");
  if (!starter) say('\nWith no --starter, the "starter" below is the 0.5B shape too, and its text means nothing.');
  const models = {
    starter: () => Promise.resolve(starter ?? halfBillion),
    halfBillion: () => Promise.resolve(halfBillion),
    fast,
  };
  const context = {
    models,
    backend,
    quick,
    threads: defaultThreads(),
    hasBaseline: Boolean(process.env.PILOTLIGHT_BASELINE),
  };
  for (const benchmark of benchmarks) await benchmark(context);
}
