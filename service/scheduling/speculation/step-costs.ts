/** Discounts a size that has been timed only once. The first step of a size also pays for its buffers. */
const BENEFIT_OF_DOUBT = 0.8;
/** Tokens beyond the largest size that has been timed are taken to cost this share of what its last ones did. */
const EXTRAPOLATION = 0.5;
/** In plain steps. It is a call or two that compute nothing, so any more is a stall. */
const TAKE_BACK_MAX = 2;
/** In plain steps. Those are timed inside a run, so any other step may cost a call more than its tokens one by one. */
const CALL_MAX = 1;
const READINGS_MAX = 7;
/** After this many one-token steps each size forgets a reading, so that one timed on a busy machine is tried again. */
const FORGETTING_STEPS = 512;

interface Reading {
  tokens: number;
  cost: number;
}

interface Point extends Reading {
  isSure: boolean;
}

const PLAIN: Point = { tokens: 1, cost: 1, isSure: true };

/**
 * What a step costs, in steps of one token. It is a line through the sizes that have been timed, since kernels make
 * some sizes much better than others.
 */
export class StepCosts {
  /** The time of a step of one token. Undefined until one has been timed. */
  plainMs?: number;
  /** What it costs to take wrong guesses back, apart from computing anything again. */
  takeBack = 0;

  private readonly plainReadings: number[] = [];
  private readonly takeBackReadings: number[] = [];
  /** By size, rounded up to a power of two. */
  private readonly readings = new Map<number, Reading[]>();
  /** A typical reading of each size, the smallest first. */
  private line: Point[] = [];
  private plainSteps = 0;

  of(tokens: number): number {
    return this.along(tokens, (cost) => BENEFIT_OF_DOUBT * Math.min(cost, tokens));
  }

  /** With no benefit of the doubt. */
  measuredOf(tokens: number): number {
    return this.along(tokens, (cost) => cost);
  }

  /** As `measuredOf`, but each token beyond the largest size that has been timed costs a step of its own. */
  worstOf(tokens: number): number {
    const largest = this.line.at(-1) ?? PLAIN;
    return tokens > largest.tokens ? largest.cost + tokens - largest.tokens : this.measuredOf(tokens);
  }

  note(tokens: number, ms: number): void {
    if (tokens === 1) return this.notePlain(ms, 1);
    if (!this.plainMs) return;
    const size = 2 ** Math.ceil(Math.log2(tokens));
    const reading = { tokens, cost: Math.max(1, Math.min(tokens + CALL_MAX, ms / this.plainMs)) };
    this.readings.set(size, keep(this.readings.get(size) ?? [], reading));
    this.update();
  }

  /** One reading, which is the mean of `count` steps of one token. */
  notePlain(ms: number, count: number): void {
    this.plainMs = lowMedian(keep(this.plainReadings, ms), (each) => each);
    this.plainSteps += count;
    if (this.plainSteps < FORGETTING_STEPS) return;
    this.plainSteps = 0;
    for (const readings of this.readings.values()) readings.shift();
    this.takeBackReadings.shift();
    this.update();
  }

  noteTakeBack(ms: number): void {
    if (!this.plainMs) return;
    keep(this.takeBackReadings, Math.min(TAKE_BACK_MAX, ms / this.plainMs));
    this.update();
  }

  private along(tokens: number, ifUnsure: (cost: number) => number): number {
    let from = PLAIN;
    let slope = 1;
    for (const to of this.line) {
      slope = (to.cost - from.cost) / (to.tokens - from.tokens);
      const cost = from.cost + slope * (tokens - from.tokens);
      if (tokens <= to.tokens) return Math.max(1, to.isSure ? cost : ifUnsure(cost));
      from = to;
    }
    return from.cost + EXTRAPOLATION * Math.min(1, Math.max(0, slope)) * (tokens - from.tokens);
  }

  private update(): void {
    this.takeBack = lowMedian(this.takeBackReadings, (each) => each) ?? 0;
    this.line = [...this.readings.values()].flatMap(typicalOf).sort((a, b) => a.tokens - b.tokens);
  }
}

function typicalOf(readings: readonly Reading[]): Point[] {
  const typical = lowMedian(readings, ({ tokens, cost }) => cost / tokens);
  return typical ? [{ ...typical, isSure: readings.length > 1 }] : [];
}

function keep<T>(readings: T[], reading: T): T[] {
  if (readings.push(reading) > READINGS_MAX) readings.shift();
  return readings;
}

/** Of an even number it takes the lower middle one, since a stall only ever adds time. */
function lowMedian<T>(readings: readonly T[], valueOf: (reading: T) => number): T | undefined {
  return readings.toSorted((a, b) => valueOf(a) - valueOf(b))[(readings.length - 1) >> 1];
}
