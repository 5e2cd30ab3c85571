import type { MessageConnection } from "vscode-languageserver-protocol";
import { Stop } from "../protocol/messages";
import { withRunningService } from "./service-client";

export async function stop(): Promise<void> {
  const stopped = await withRunningService(stopService);
  console.log(stopped ? "Stopped." : "The service is not running.");
}

/** Resolves once the service has closed the connection. */
export async function stopService(connection: MessageConnection): Promise<true> {
  const gone = new Promise((resolve) => connection.onDispose(resolve));
  await connection.sendRequest(Stop);
  await gone;
  return true;
}
