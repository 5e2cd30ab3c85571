// For someone who asks, once, who is on the cards. The watch reads only the cards that our engines use.
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { readOrEmpty } from "../../../base/system";
import { DrmReader } from "./drm";
import { readNvidia } from "./nvidia";
import type { CardReading } from "./reading";

/** Throws if a driver does not answer. */
export async function readEveryCard(root: string = "/"): Promise<CardReading[]> {
  const [fromNvidia, fromDrm] = await Promise.all([
    poweredDownNvidia(root) ?? readNvidia(),
    new DrmReader(root).read(),
  ]);
  return [...fromNvidia, ...fromDrm.filter(({ busId }) => !fromNvidia.some((card) => card.busId === busId))];
}

/** Undefined unless Linux has powered all of them down. nvidia-smi would power a laptop's card up, to list nothing. */
function poweredDownNvidia(root: string): CardReading[] | undefined {
  const folder = join(root, "sys/bus/pci/drivers/nvidia");
  const isDown = (busId: string): boolean =>
    readOrEmpty(join(folder, busId, "power/runtime_status")).trim() === "suspended";
  try {
    const busIds = readdirSync(folder).filter((name) => name.includes(":"));
    if (busIds.length === 0 || !busIds.every(isDown)) return undefined;
    return busIds.map((busId) => ({ busId, processes: [], isPoweredDown: true }));
  } catch {
    return undefined;
  }
}
