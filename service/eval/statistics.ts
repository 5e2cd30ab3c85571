import { createHash } from "node:crypto";

export interface Estimate {
  value: number;
  /** Half the width of its 95 % interval. */
  margin: number;
}

/**
 * A statistic with its confidence interval, by the jackknife. Each sample must be independent of the others, so it is a
 * whole passage or a whole problem.
 */
export function estimate<Sample>(
  samples: readonly Sample[],
  statistic: (samples: readonly Sample[]) => number,
): Estimate {
  const { length } = samples;
  const leftOut = samples.map((_, index) => statistic(samples.toSpliced(index, 1)));
  const mean = sumOf(leftOut, (each) => each) / length;
  const variance = ((length - 1) / length) * sumOf(leftOut, (each) => (each - mean) ** 2);
  // Student's t, to within 1 % from five samples on.
  return { value: statistic(samples), margin: (1.96 + 2.4 / (length - 2)) * Math.sqrt(variance) };
}

export function percentile(values: readonly number[], fraction: number): number {
  return values.toSorted((a, b) => a - b)[Math.min(values.length - 1, Math.floor(values.length * fraction))] ?? NaN;
}

export function median(values: readonly number[]): number {
  return percentile(values, 0.5);
}

export function sumOf<T>(items: readonly T[], value: (item: T) => number): number {
  return items.reduce((sum, item) => sum + value(item), 0);
}

/** A number from 0 up to 1 that looks random and is the same in every run, so that two models meet the same cursors. */
export function stableRandom(label: string): number {
  return createHash("sha256").update(label).digest().readUInt32BE() / 2 ** 32;
}
