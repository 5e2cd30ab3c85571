/**
 * Discounts a size that has been timed once or never. The first step of a size also pays for its buffers, and twice the
 * tokens seldom cost twice as much.
 */
const BENEFIT_OF_DOUBT = 0.8;
const READINGS_MAX = 7;
/** After this many one-token steps each size forgets a reading, so that one timed on a busy machine is tried again. */
const FORGETTING_STEPS = 512;

/**
 * What a step of each size costs, in steps of one token. A table, since kernels make some sizes much better than
 * others.
 */
export class StepCosts {
  private readonly plainReadings: number[] = [];
  /** By size, rounded up to a power of two. */
  private readonly readings = new Map<number, number[]>();
  private plainSteps = 0;

  /** The time of a step of one token. Undefined until one has been timed. */
  get plainMs(): number | undefined {
    return lowMedian(this.plainReadings);
  }

  of(tokens: number): number {
    const size = sizeOf(tokens);
    const isSure = (this.readings.get(size)?.length ?? 0) > 1;
    return Math.max(1, this.estimate(size) * (isSure ? 1 : BENEFIT_OF_DOUBT));
  }

  note(tokens: number, ms: number): void {
    const { plainMs } = this;
    if (tokens === 1) {
      keep(this.plainReadings, ms);
      if (++this.plainSteps % FORGETTING_STEPS === 0) for (const readings of this.readings.values()) readings.shift();
    } else if (plainMs) {
      const size = sizeOf(tokens);
      this.readings.set(size, keep(this.readings.get(size) ?? [], Math.min(size, ms / plainMs)));
    }
  }

  /** An untried size counts as two of its half, so sizes are tried from small to large, and only while they pay. */
  private estimate(size: number): number {
    return size <= 1 ? 1 : (lowMedian(this.readings.get(size) ?? []) ?? 2 * this.estimate(size / 2));
  }
}

function sizeOf(tokens: number): number {
  return 2 ** Math.ceil(Math.log2(tokens));
}

function keep(readings: number[], reading: number): number[] {
  if (readings.push(reading) > READINGS_MAX) readings.shift();
  return readings;
}

/** Of an even number it takes the lower middle one, since a stall only ever adds time. */
function lowMedian(readings: readonly number[]): number | undefined {
  return readings.toSorted((a, b) => a - b)[(readings.length - 1) >> 1];
}
