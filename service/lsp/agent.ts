import { useTool } from "../agent/toolbox";
import { UseTool } from "../protocol/agent";
import type { Client } from "../workspace/client";
import type { Router } from "./router";
import type { Services } from "./services";

export function serveAgent(router: Router, { search }: Services, client: Client): void {
  router.onRequest(UseTool, (call, signal) => useTool(call, client, search, signal));
}
