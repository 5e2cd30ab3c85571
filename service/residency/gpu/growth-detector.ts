import type { CardProcess, CardReading } from "./drivers/reading";
import { type LevelReading, MemoryLevel } from "./memory-level";

const MIB = 2 ** 20;
/** The most that a desktop alone is taken to use, and the part of that which a list with sizes may leave out. */
const DESKTOP = { bytesMin: 3072 * MIB, share: 1 / 4, unlistedShare: 1 / 2 };
/** A game shows in the list at once, and may take this long to fill its memory. */
const NEWCOMER_MS = 120_000;
/** From here on Windows moves other programs' memory off the card, so the count stops growing. */
const FULL_SHARE = 0.95;

export interface Observation extends Pick<LevelReading, "atMs" | "engines"> {
  reading: CardReading;
  /** The listed programs with no size, apart from ours and the desktop's. */
  unsized: CardProcess[];
  thresholdBytes: number;
  /** Whether a program that the user shares the card with is listed with no size, and so may be what grows. */
  isShared: boolean;
}

/** A workload that has been detected. It lasts until a reading shows that it has gone. */
interface Detection {
  /** The programs that came with the growth, if the driver listed any. */
  suspects: CardProcess[];
  peakGrowthBytes: number;
}

/** Finds a workload on one card by the memory that it takes, for where the driver gives no size for it. */
export class GrowthDetector {
  private level?: MemoryLevel;
  private detection?: Detection;
  private firstSeenMs = new Map<number, number>();

  /** The workload's names, if there is one. */
  observe(observation: Observation): string[] {
    const { reading, atMs, engines, unsized } = observation;
    if (reading.usedBytes === undefined) return [];
    const explainedBytes = [...reading.processes, ...engines].reduce((sum, { bytes = 0 }) => sum + bytes, 0);
    const desktopBytesMax = Math.max(DESKTOP.bytesMin, DESKTOP.share * (reading.totalBytes ?? 0));
    const measured = { atMs, engines, desktopBytesMax, bytes: Math.max(0, reading.usedBytes - explainedBytes) };

    const seenMs = this.level ? atMs : -Infinity;
    this.firstSeenMs = new Map(unsized.map(({ pid }) => [pid, this.firstSeenMs.get(pid) ?? seenMs]));
    this.level?.update(measured, { isHeld: this.detection !== undefined });
    const level = (this.level ??= new MemoryLevel(measured, firstUsualBytes(measured, observation)));

    if (this.detection && hasEnded(this.detection, level, observation, desktopBytesMax)) {
      this.detection = undefined;
      level.accept(desktopBytesMax);
    }
    this.detection ??= this.detect(level, observation, desktopBytesMax);
    if (!this.detection) return [];
    this.detection.peakGrowthBytes = Math.max(this.detection.peakGrowthBytes, level.growthBytes);
    return this.detection.suspects.length > 0 ? this.detection.suspects.map(({ name }) => name) : ["another program"];
  }

  /** Stops reporting what the last reading showed. Returns the programs that it had suspected. */
  tolerate(): CardProcess[] {
    const suspects = this.detection?.suspects ?? [];
    this.detection = undefined;
    this.level?.accept();
    return suspects;
  }

  private detect(level: MemoryLevel, observation: Observation, desktopBytesMax: number): Detection | undefined {
    const { reading, unsized, atMs, thresholdBytes } = observation;
    const games = unsized.filter(({ isGame }) => isGame);
    const newcomers = unsized.filter(({ pid }) => atMs - (this.firstSeenMs.get(pid) ?? atMs) <= NEWCOMER_MS);
    const suspects = games.length > 0 ? games : newcomers;

    const isFull = (reading.usedBytes ?? 0) >= FULL_SHARE * (reading.totalBytes ?? Infinity);
    const isCrowdedOut = suspects.length > 0 && isFull && observation.engines.length > 0;
    if (level.growthBytes < (isCrowdedOut ? thresholdBytes / 4 : thresholdBytes)) return undefined;

    // A driver that lists every window would have listed a game. It cannot see into WSL, so only so much is excused.
    const mayBeDesktop = reading.listsWindows === true && level.bytes <= desktopBytesMax;
    if (suspects.length === 0 && (mayBeDesktop || observation.isShared)) {
      level.accept();
      return undefined;
    }
    return { suspects, peakGrowthBytes: 0 };
  }
}

/**
 * The first reading is taken as the usual level, unless the list of processes suggests that a workload is there
 * already.
 */
function firstUsualBytes({ bytes, desktopBytesMax, engines }: LevelReading, { reading, unsized }: Observation): number {
  if (unsized.some(({ isGame }) => isGame)) return Math.min(bytes, desktopBytesMax);
  const hasSizes = engines.length === 0 && reading.processes.some((process) => process.bytes !== undefined);
  return hasSizes ? Math.min(bytes, DESKTOP.unlistedShare * desktopBytesMax) : bytes;
}

/** The desktop may have grown meanwhile, so the level need not come all the way back. */
function hasEnded(
  { suspects, peakGrowthBytes }: Detection,
  { bytes, growthBytes }: MemoryLevel,
  { unsized, thresholdBytes }: Observation,
  desktopBytesMax: number,
): boolean {
  const haveLeft = suspects.length > 0 && !unsized.some(({ pid }) => suspects.some((each) => each.pid === pid));
  const hasFallen = growthBytes < peakGrowthBytes / 2 && (bytes <= desktopBytesMax || growthBytes < thresholdBytes);
  return haveLeft || hasFallen || growthBytes < thresholdBytes / 2;
}
