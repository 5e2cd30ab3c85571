import { ChatProgress } from "../protocol/chat";
import { Generate, Infill } from "../protocol/serving";
import { ServingSession } from "../serving/session";
import type { Router } from "./router";
import type { Services } from "./services";

export function servePrograms(router: Router, { serving }: Services): void {
  const session = new ServingSession(serving);
  router.onClose(() => session[Symbol.dispose]());

  router.onRequest(Generate, ({ id, ...params }, signal) =>
    session.generate(params, signal, (progress) => router.notify(ChatProgress, { id, ...progress })),
  );
  router.onRequest(Infill, (params, signal) => session.infill(params, signal));
}
