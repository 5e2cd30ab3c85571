import {
  EndLease,
  Lend,
  LendIfMatching,
  LendUntilResumed,
  LoadModel,
  Resume,
  ResumeAll,
  Sleep,
  type Status,
  TakeTicket,
  TryAgain,
  UnloadModel,
  UseChatModel,
  Wake,
} from "../protocol/messages";
import { ClientLeases } from "../residency/leases/client-leases";
import type { TicketLeases } from "../residency/leases/ticket-leases";
import type { Client } from "../workspace/client";
import type { Router } from "./router";
import type { Services } from "./services";

export function serveResidency(router: Router, services: Services, client: Client, tickets: TicketLeases): void {
  const { pool, roles, leases, settings } = services;
  const statusAfter = async (action: () => void | Promise<void>): Promise<Status> => {
    await action();
    await leases.recheck();
    return services.status(client.serverKeys);
  };

  router.onRequest(Sleep, ({ tier = "evicted" }) => statusAfter(() => pool.sleep(tier)));
  router.onRequest(Wake, () => statusAfter(() => roles.load("completion", settings.current())));
  router.onRequest(LoadModel, ({ role }) => statusAfter(() => roles.load(role, settings.current())));
  router.onRequest(UnloadModel, ({ role }) => statusAfter(() => roles.unload(role, settings.current())));
  router.onRequest(TryAgain, () => statusAfter(() => services.tryAgain(client.caller())));

  let guest: Disposable | undefined;
  router.onRequest(UseChatModel, ({ model }) => {
    const earlier = guest;
    guest = roles.invite("chat", model, settings.current());
    client.chatModel = model;
    earlier?.[Symbol.dispose]();
    return null;
  });
  router.onClose(() => guest?.[Symbol.dispose]());

  router.onRequest(LendUntilResumed, () => statusAfter(() => leases.lendUntilResumed()));
  router.onRequest(Resume, () => statusAfter(() => leases.resume()));
  router.onRequest(ResumeAll, () => statusAfter(() => leases.resume({ fromCommands: true })));
  router.onRequest(TakeTicket, ({ ticket }) => tickets.take(ticket));

  const ownLeases = new ClientLeases(leases);
  router.onRequest(Lend, ({ id, name }) => ownLeases.lend(id, name).then(() => null));
  router.onRequest(LendIfMatching, ({ id, commandLine }) => ownLeases.lendIfMatching(id, commandLine));
  router.notifications.on(EndLease, ({ id }) => ownLeases.end(id));
  router.onClose(() => ownLeases[Symbol.dispose]());
}
