// Whether the pinned CUDA back end can run on this machine's card, from what its driver says.
import { findNamed } from "../../engine/compute-backends";
import { runNvidiaSmi, shortBusId } from "../../engine/nvidia-smi";

export const HAS_CUDA_DOWNLOAD = process.platform === "linux" && process.arch === "x64";

/** The compute capabilities that the library has machine code for. */
const COMPILED_FOR = ["8.6", "8.9", "12.0", "12.1"];
/** For other cards from here on it has PTX, which the driver compiles. */
const CAPABILITY_MIN = 7.5;
/** The first that runs CUDA 13, and the first that reads the library's PTX 9.1. */
const DRIVER_MIN = { machineCode: 580, ptx: 590 };

export interface NvidiaCard {
  description: string;
  driver: string;
  /** Undefined with a driver that is too old to say. */
  capability?: string;
}

/** Where a model would go: the card that `engine.device` names, or else the one with the most memory. */
export async function findNvidiaCard(device: string): Promise<NvidiaCard | undefined> {
  if (!HAS_CUDA_DOWNLOAD) return undefined;
  const fields = "name,driver_version,memory.total,pci.bus_id";
  // An old nvidia-smi refuses the whole query for a field that it does not know.
  for (const query of [`${fields},compute_cap`, fields]) {
    const report = await runNvidiaSmi([`--query-gpu=${query}`, "--format=csv,noheader,nounits"]).catch(() => "");
    const rows = [...report.matchAll(/^(.+?), (\d+\.[\d.]+), ([^,\n]+), ([^,\n]+)(?:, (\d+\.\d+))?/gm)];
    const cards = rows.map(([, description = "", driver = "", mib, busId = "", capability]) => ({
      description,
      busId: shortBusId(busId),
      driver,
      capability,
      mib: Number(mib),
    }));
    if (cards.length > 0) return findNamed(cards, device) ?? cards.sort((a, b) => b.mib - a.mib)[0];
  }
  return undefined;
}

/** Why CUDA cannot run whatever is downloaded, as a sentence. */
export function obstacleOf(card: NvidiaCard | undefined): string | null {
  if (!HAS_CUDA_DOWNLOAD) return "CUDA support is made for Linux x64 only.";
  if (!card) return "No NVIDIA driver was found.";
  const { description, driver, capability } = card;
  if (Number(capability) < CAPABILITY_MIN) {
    return `The ${description} has compute capability ${String(capability)}, and CUDA 13 needs ${CAPABILITY_MIN} or later.`;
  }
  const needed =
    capability === undefined || COMPILED_FOR.includes(capability) ? DRIVER_MIN.machineCode : DRIVER_MIN.ptx;
  if (parseInt(driver) >= needed) return null;
  return `The NVIDIA driver is version ${driver}, and on the ${description} CUDA support needs ${needed} or later.`;
}
