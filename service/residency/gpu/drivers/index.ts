import { isSoftware, usesHostMemory } from "../../../engine/compute-backends";
import type { Device } from "../../../engine/engine";
import type { ComputeBackend } from "../../../protocol/messages";
import type { ReadRequest } from "../card-watch";
import { DrmReader } from "./drm";
import { readNvidia } from "./nvidia";
import type { CardReading } from "./reading";

/**
 * Reads our cards from the best source that knows them. `probe` lists a back end's devices from a short-lived process.
 */
export function createCardReader(
  probe: (backend: ComputeBackend) => Promise<Device[]>,
  drm: DrmReader = new DrmReader(),
): (request: ReadRequest) => Promise<CardReading[]> {
  return async ({ engines, isRunning, wasBusy }) => {
    const devices = engines.flatMap((engine) => engine.devices).filter((device) => !isSoftware(device));
    // Some Windows drivers give no address.
    const isOurs = ({ busId }: { busId: string }): boolean =>
      devices.length === 0 || devices.some((device) => [busId, ""].includes(device.busId));

    // Asking nvidia-smi about another maker's card would power up a laptop's NVIDIA one.
    const mayBeNvidia =
      devices.length === 0 || devices.some(({ description }) => /nvidia|geforce|tesla|quadro/i.test(description));
    const fromNvidia = mayBeNvidia ? (await readNvidia()).filter(isOurs) : [];
    const fromDriver = fromNvidia.length > 0 ? fromNvidia : (await drm.read()).filter(isOurs);
    const [engine] = engines;
    if (fromDriver.length > 0 || !engine || engine.devices.some(usesHostMemory)) return fromDriver;

    // The back end's memory budget names no program, and off the card it costs a process.
    const budgets = isRunning ? await engine.engine.devices() : wasBusy ? await probe(engine.backend) : [];
    return budgets.filter(isOurs).map(({ busId, freeBytes, totalBytes }) => ({
      busId,
      usedBytes: Math.max(0, totalBytes - freeBytes),
      totalBytes,
      processes: [],
    }));
  };
}
