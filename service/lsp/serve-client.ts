// One client's conversation. It uses a bare JSON-RPC connection: the LSP server library ends the whole process when a
// client exits, which a shared service must survive.
import type { Socket } from "node:net";
import { ExitNotification, type MessageConnection } from "vscode-languageserver-protocol";
import { VERSION } from "../base/version";
import { rpcOver } from "../client/transport";
import { FindDefinitions, GetFileSize, ReadFile, ReadFolder } from "../protocol/completion";
import { Hello, Shutdown, Stop } from "../protocol/messages";
import type { TicketLeases } from "../residency/leases/ticket-leases";
import { Client, type ProjectQueries } from "../workspace/client";
import { serveAgent } from "./agent";
import { serveChat } from "./chat";
import { serveCompletion } from "./completion";
import { serveDocuments } from "./documents";
import { serveIntent } from "./intent";
import { serveNextEdits } from "./next-edit";
import { servePrograms } from "./serving";
import { serveResidency } from "./residency";
import { Router } from "./router";
import { serveSearch } from "./search";
import type { Services } from "./services";
import { serveSettings } from "./settings";
import { serveWindow } from "./window";

/** Minutes of a streamed answer, so a window that is paused for a while loses nothing. */
const UNREAD_BYTES_MAX = 8 << 20;

export function serveClient(
  socket: Socket,
  services: Services,
  { tickets, stop }: { tickets: TicketLeases; stop: () => Promise<void> },
): void {
  const connection = rpcOver(socket, { unreadBytesMax: UNREAD_BYTES_MAX });
  const router = new Router(connection);
  const client = new Client(() => services.settings.current(), projectQueriesOver(connection));

  serveWindow(router, services, client);
  serveDocuments(router.notifications, client);
  serveSettings(router, services, client);
  const session = serveCompletion(router, services, client);
  serveIntent(router, services, client, session);
  serveNextEdits(router, services, client, session);
  serveChat(router, services, client);
  serveSearch(router, services, client);
  serveAgent(router, services, client);
  servePrograms(router, services);
  serveResidency(router, services, client, tickets);

  router.onRequest(Hello, () => ({ version: VERSION, pid: process.pid }));
  router.onRequest(Stop, () => stop().then(() => null));
  router.onRequest(Shutdown, () => null);
  router.notifications.on(ExitNotification, () => void socket.end());
  connection.listen();
}

function projectQueriesOver(connection: MessageConnection): ProjectQueries {
  return {
    findDefinitions: (uri, position) => connection.sendRequest(FindDefinitions, { textDocument: { uri }, position }),
    read: async (uri) => (await connection.sendRequest(ReadFile, { uri: uri.toString() })) ?? undefined,
    sizeOf: async (uri) => (await connection.sendRequest(GetFileSize, { uri: uri.toString() })) ?? undefined,
    list: async (uri) => (await connection.sendRequest(ReadFolder, { uri: uri.toString() })) ?? undefined,
  };
}
