import type { IdleSettings } from "../idle-policy";
import { isDesktopProgram, isOurRuntime } from "./desktop-programs";
import type { CardProcess, CardReading } from "./drivers/reading";
import { GrowthDetector } from "./growth-detector";

const MIB = 2 ** 20;
/** How far a driver's count for one of our processes may be from the size of its buffers. */
const SIZE_TOLERANCE_BYTES = 1024 * MIB;

export interface OurUse {
  /** Of the engines that are on a card or were lately. */
  recentPids: number[];
  /** Those that are on this card, with the bytes of their buffers there. */
  engines: { pid: number | null; bytes: number }[];
}

/** Tells a job or a game from the desktop and from ourselves, on one card. */
export class WorkloadDetector {
  private readonly growth = new GrowthDetector();
  /** By an engine's process id, the one that the driver lists it under. */
  private readonly listedPids = new Map<number | null, number | undefined>();
  private lastListed: number[] = [];
  private lastFound: number[] = [];
  private tolerated: number[] = [];

  /** The names of the programs that the card should be left to. */
  findWorkloads(reading: CardReading, ours: OurUse, settings: IdleSettings, atMs: number): string[] {
    const thresholdBytes = settings["idle.stepAsideMiB"] * MIB;
    const others = reading.processes.filter(
      ({ pid, name }) => !ours.recentPids.includes(pid) && !isDesktopProgram(name, settings["idle.ignorePrograms"]),
    );
    this.findOurselves(reading, others, ours);
    this.lastListed = reading.processes.map(({ pid }) => pid);
    this.tolerated = this.tolerated.filter((pid) => this.lastListed.includes(pid));

    const excused = [...this.listedPids.values(), ...this.tolerated];
    const candidates = others.filter(({ pid }) => !excused.includes(pid));
    const workloads = candidates.filter(
      ({ name, bytes = 0, isCompute }) => bytes >= thresholdBytes || (isCompute && !isOurRuntime(name)),
    );
    this.lastFound = workloads.map(({ pid }) => pid);

    const hasSize = (enginePid: number | null): boolean =>
      reading.processes.some(({ pid, bytes }) => pid === this.listedPids.get(enginePid) && bytes !== undefined);
    const grown = this.growth.observe({
      reading,
      atMs,
      thresholdBytes,
      isShared: others.some(({ pid, bytes }) => bytes === undefined && this.tolerated.includes(pid)),
      engines: ours.engines.filter(({ pid }) => !hasSize(pid)),
      unsized: candidates.filter(({ bytes }) => bytes === undefined),
    });
    return workloads.length > 0 ? workloads.map(({ name }) => name) : grown;
  }

  /** The id that the driver lists our engine under, if it does. */
  listedPidOf(enginePid: number): number | undefined {
    return this.listedPids.get(enginePid);
  }

  /** Stops reporting what the last reading showed. */
  tolerate(): void {
    this.tolerated.push(...this.lastFound, ...this.growth.tolerate().map(({ pid }) => pid));
  }

  /**
   * In a container the driver may give the host's process ids. Our engine is then taken to be the new process nearest
   * it in size.
   */
  private findOurselves(reading: CardReading, others: CardProcess[], { recentPids, engines }: OurUse): void {
    for (const pid of this.listedPids.keys()) if (!recentPids.includes(pid ?? NaN)) this.listedPids.delete(pid);
    for (const engine of engines) {
      const listed = reading.processes.find(({ pid }) => pid === engine.pid);
      if (!listed && this.listedPids.has(engine.pid)) continue;

      const taken = [...this.lastListed, ...this.listedPids.values()];
      const distanceOf = ({ bytes, isCompute }: CardProcess): number =>
        bytes !== undefined ? Math.abs(bytes - engine.bytes) : isCompute ? 0 : Infinity;
      const [mostAlike] = others
        .filter((process) => !taken.includes(process.pid) && distanceOf(process) <= SIZE_TOLERANCE_BYTES)
        .sort((a, b) => distanceOf(a) - distanceOf(b));
      this.listedPids.set(engine.pid, (listed ?? mostAlike)?.pid);
    }
  }
}
