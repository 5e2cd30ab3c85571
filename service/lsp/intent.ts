import type { CompletionSession } from "../completion/session";
import { Intent } from "../protocol/messages";
import type { Role } from "../protocol/roles";
import type { Client } from "../workspace/client";
import type { Router } from "./router";
import type { Services } from "./services";

/** Tells a role's feature that the user is probably about to use it. */
export function serveIntent(
  router: Router,
  { chatter, nextEdit }: Services,
  client: Client,
  session: CompletionSession,
): void {
  router.notifications.on(Intent, ({ role = "completion", uri, position, selectionEnd }) => {
    const anticipate: Record<Role, () => Promise<void>> = {
      completion: () => session.anticipate({ uri, position, selectionEnd }),
      chat: async () => chatter.anticipate(client.caller()),
      nextEdit: async () => nextEdit.backend.anticipate(client.caller()),
    };
    // The request that follows will report whatever is wrong.
    anticipate[role]().catch(() => undefined);
  });
}
