/** One step of a moving average. */
export function movingAverage(average: number, sample: number, share: number): number {
  return average + share * (sample - average);
}
