import { formatBytes, totalOf } from "../base/bytes";
import { Sleep, type SleepTier } from "../protocol/messages";
import { withRunningService } from "./service-client";

export async function sleep({ tier }: { tier: SleepTier }): Promise<void> {
  const status = await withRunningService((connection) => connection.sendRequest(Sleep, { tier }));
  if (!status) console.log("The service is not running, so it holds nothing.");
  else console.log(`Asleep (${status.tier}): ${formatBytes(totalOf(status.deviceBytes))} of buffers on the GPU.`);
}
