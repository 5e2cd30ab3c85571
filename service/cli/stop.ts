import { Stop } from "../protocol/messages";
import { withRunningService } from "./service-client";

export async function stop(): Promise<void> {
  const stopped = await withRunningService(async (connection) => {
    const gone = new Promise((resolve) => connection.onDispose(resolve));
    await connection.sendRequest(Stop);
    await gone;
    return true;
  });
  console.log(stopped ? "Stopped." : "The service is not running.");
}
