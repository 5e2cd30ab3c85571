import { CompletionSession } from "../completion/session";
import { Complete, GetEngineTime, GetLastPrompt, GetStanding, RefreshContext } from "../protocol/completion";
import type { Client } from "../workspace/client";
import type { Router } from "./router";
import type { Services } from "./services";

export function serveCompletion(router: Router, services: Services, client: Client): CompletionSession {
  const session = new CompletionSession(services.completion, client);
  router.onClose(() => session[Symbol.dispose]());

  router.onRequest(Complete, (params, signal) => session.complete(params, signal));
  router.onRequest(RefreshContext, ({ textDocument: { uri }, position }) =>
    session.refreshContextNow({ uri, position }),
  );
  router.onRequest(GetStanding, async ({ uri }) => (await session.reasonAgainst(uri)) ?? null);
  router.onRequest(GetLastPrompt, () => session.lastPrompt ?? null);
  router.onRequest(GetEngineTime, async () => ({ milliseconds: await services.engineMilliseconds() }));
  return session;
}
