import { isDeepStrictEqual } from "node:util";

const MIB = 2 ** 20;
/** What a driver keeps for one of our processes beyond its buffers, at most. */
const DRIVER_BYTES = 1024 * MIB;
/** A driver may go on counting what we have freed for this long. */
const FREEING_MS = 4000;
/** A desktop's use creeps up, tab by tab. A game's arrives at once. */
const CREEP_BYTES_PER_MS = (8 * MIB) / 1000;

export interface LevelReading {
  atMs: number;
  /** In use, less our buffers and every size that the driver gives. */
  bytes: number;
  /** Our engines on the card that the driver gives no size for. */
  engines: { pid: number | null; bytes: number }[];
  /** The most that a desktop alone is taken to use. */
  desktopBytesMax: number;
}

/**
 * The memory on a card that no listed process explains, against its usual level. On Windows, in WSL and in containers
 * that is nearly all of it, and its growth is the only sign of a game.
 */
export class MemoryLevel {
  /** The driver's own memory for our engines, which comes and goes with them. */
  private overheadBytes = 0;
  private freed = { bytes: 0, atMs: 0 };
  private last: LevelReading;

  constructor(
    first: LevelReading,
    private usualBytes: number,
  ) {
    this.last = first;
  }

  /** What other programs hold, as of the last reading. */
  get bytes(): number {
    return this.last.bytes - this.overheadBytes;
  }

  get growthBytes(): number {
    return this.bytes - this.usualBytes;
  }

  /** While `isHeld`, the growth is a workload's, and does not become usual with time. */
  update(reading: LevelReading, { isHeld }: { isHeld: boolean }): void {
    const { last } = this;
    this.last = reading;
    const driverBytesMax = reading.engines.length * DRIVER_BYTES;
    if (!isDeepStrictEqual(reading.engines, last.engines)) {
      // Our own engines have changed, so the driver's overhead for them is estimated afresh below.
      const bytes = reading.engines.length > 0 ? Math.max(0, bytesOf(last) - bytesOf(reading)) : 0;
      this.freed = { bytes, atMs: reading.atMs };
      this.overheadBytes = Infinity;
    }
    const lateBytesMax = reading.atMs - this.freed.atMs < FREEING_MS ? this.freed.bytes : 0;
    const excessBytes = Math.max(0, reading.bytes - this.usualBytes);
    this.overheadBytes = Math.min(this.overheadBytes, excessBytes, driverBytesMax + lateBytesMax);

    // Off the card, readings are far apart, and a desktop may have grown to any size that a desktop has.
    const creepBytes = isHeld ? 0 : CREEP_BYTES_PER_MS * (reading.atMs - last.atMs);
    const ceilingBytes = Math.max(reading.desktopBytesMax, this.usualBytes + 1000 * CREEP_BYTES_PER_MS);
    this.usualBytes = Math.min(this.bytes, this.usualBytes + creepBytes, ceilingBytes);
  }

  /** Takes the present level as usual, up to `limitBytes`. */
  accept(limitBytes: number = Infinity): void {
    this.usualBytes = Math.min(this.bytes, Math.max(this.usualBytes, limitBytes));
  }
}

function bytesOf({ engines }: LevelReading): number {
  return engines.reduce((sum, { bytes }) => sum + bytes, 0);
}
