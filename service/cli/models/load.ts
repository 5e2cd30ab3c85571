import { LoadModel, UnloadModel } from "../../protocol/messages";
import { nameOf } from "../../protocol/roles";
import { printWarnings } from "../output";
import { withRunningService, withService } from "../service-client";
import type { Flags } from "./context";

export async function load({ role = "completion" }: Flags): Promise<void> {
  const status = await withService((connection) => connection.sendRequest(LoadModel, { role }));
  const { model, device } = status.roles[role];
  printWarnings(status);
  console.log(`Loaded ${String(model?.name)} on ${String(device)}.`);
}

export async function unload({ role = "completion" }: Flags): Promise<void> {
  await withRunningService((connection) => connection.sendRequest(UnloadModel, { role }));
  console.log(`The ${nameOf(role)} model is not loaded.`);
}
