import { describeHolders } from "../client/wording";
import { Wake } from "../protocol/messages";
import { printWarnings } from "./output";
import { withService } from "./service-client";

export async function wake(): Promise<void> {
  const status = await withService((connection) => connection.sendRequest(Wake));
  const { model, device, leases } = status;
  const lent = leases.length > 0 ? ` The GPU is lent ${describeHolders(leases)}.` : "";
  printWarnings(status);
  console.log(`Ready: ${String(model?.name)} on ${String(device)}.${lent}`);
}
