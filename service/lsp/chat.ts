import type { ChatCaller } from "../chat/chatter";
import { ApplyCode } from "../protocol/apply";
import { CallsTools, Chat, ChatProgress, CountTokens } from "../protocol/chat";
import { GetSecrecy, Screen } from "../protocol/privacy";
import type { Client } from "../workspace/client";
import type { Router } from "./router";
import type { Services } from "./services";

export function serveChat(router: Router, { chatter, applier }: Services, client: Client): void {
  const caller = (folder?: string): ChatCaller => ({ ...client.caller(), files: client.files(folder) });

  router.onRequest(Chat, (params, signal) =>
    chatter.answer(params, caller(params.folder), signal, (progress) =>
      router.notify(ChatProgress, { id: params.id, ...progress }),
    ),
  );
  router.onRequest(CallsTools, () => chatter.callsTools(caller()));
  router.onRequest(CountTokens, ({ text }) => chatter.countTokens(text, caller()));
  router.onRequest(Screen, ({ message, folder }) => chatter.screen(message, caller(folder)));
  router.onRequest(GetSecrecy, async ({ uri, text }) => (await chatter.reasonNotToAttach(uri, text, caller())) ?? null);
  router.onRequest(ApplyCode, (params, signal) => applier.apply(params, caller, signal));
}
