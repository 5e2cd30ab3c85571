import { formatBytes, totalOf } from "../base/bytes";
import { Sleep } from "../protocol/messages";
import type { SleepTier } from "../protocol/tiers";
import { withRunningService } from "./service-client";

export async function sleep({ tier }: { tier: SleepTier }): Promise<void> {
  const status = await withRunningService((connection) => connection.sendRequest(Sleep, { tier }));
  if (!status) console.log("The service is not running, so it holds nothing.");
  else console.log(`Asleep (${status.tier}): ${formatBytes(totalOf(status.deviceBytes))} of buffers on the GPU.`);
}
