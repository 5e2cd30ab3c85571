import { Wake } from "../protocol/messages";
import { printWarnings } from "./output";
import { withService } from "./service-client";

export async function wake(): Promise<void> {
  const { model, device, warnings } = await withService((connection) => connection.sendRequest(Wake));
  printWarnings(warnings);
  console.log(`Ready: ${String(model?.name)} on ${String(device)}.`);
}
