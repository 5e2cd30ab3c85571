import type { CompletionSession } from "../completion/session";
import { NextEditSession } from "../next-edit/session";
import { DismissEdit, ExecuteCommand, GetNextEdit, References } from "../protocol/next-edit";
import type { Client } from "../workspace/client";
import type { Router } from "./router";
import type { Services } from "./services";

export function serveNextEdits(
  router: Router,
  services: Services,
  client: Client,
  completion: CompletionSession,
): void {
  const session = new NextEditSession(services.nextEdit, client, completion);
  router.onClose(() => session[Symbol.dispose]());

  router.onRequest(GetNextEdit, (params, signal) => session.next(params, signal));
  router.onRequest(ExecuteCommand, ({ arguments: [id] }) => {
    session.noteAccepted(id);
    return null;
  });
  router.notifications.on(DismissEdit, ({ id }) => session.dismiss(id));
  router.notifications.on(References, (params) => session.noteReferences(params));
}
