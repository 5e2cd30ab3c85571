import { FindSymbols, GetRules, IndexProject, Search } from "../protocol/search";
import { rulesOf } from "../search/rules";
import type { Client } from "../workspace/client";
import type { Router } from "./router";
import type { Services } from "./services";

export function serveSearch(router: Router, { search }: Services, client: Client): void {
  router.notifications.on(IndexProject, ({ folder }) => search.index(client, folder));
  router.onRequest(Search, (params, signal) => search.search(params, client, signal));
  router.onRequest(FindSymbols, (params) => search.findSymbols(params, client));
  router.onRequest(GetRules, ({ folder }) => rulesOf(client, folder));

  client.documents.events.on("changed", (_uri, _line, revisions) => revisions && search.giveWayToTyping());
  client.folders.events.on("changed", () => search.followFolders(client));
  router.onClose(() => search.release(client));
}
