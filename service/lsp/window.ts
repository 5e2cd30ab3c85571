import {
  type InitializeResult,
  MessageType,
  ShowMessageNotification,
  TextDocumentSyncKind,
} from "vscode-languageserver-protocol";
import { VERSION } from "../base/version";
import { EDIT_ACCEPTED } from "../protocol/limits";
import { FocusChanged, GetStatus, Initialize, StatusChanged } from "../protocol/messages";
import { SetServerKeys } from "../protocol/team";
import type { EditorWindow } from "../residency/activity";
import type { Client } from "../workspace/client";
import { foldersOf } from "../workspace/workspace-folders";
import type { Router } from "./router";
import type { Services } from "./services";

const INITIALIZED: InitializeResult = {
  serverInfo: { name: "pilotlight", version: VERSION },
  capabilities: {
    positionEncoding: "utf-16",
    textDocumentSync: { openClose: true, change: TextDocumentSyncKind.Incremental },
    notebookDocumentSync: { notebookSelector: [{ notebook: "*" }] },
    workspace: { workspaceFolders: { supported: true, changeNotifications: true } },
    inlineCompletionProvider: true,
    executeCommandProvider: { commands: [EDIT_ACCEPTED] },
  },
};

/** A client that sends `initialize` counts as an editor's window. One of our commands does not. */
export function serveWindow(router: Router, services: Services, client: Client): void {
  const { activity, events, pool } = services;
  const window: EditorWindow = {};
  let watchesStatus = false;
  const sendStatus = (): void => {
    if (watchesStatus) router.notify(StatusChanged, services.status(client.serverKeys));
  };

  router.onRequest(Initialize, (params) => {
    const { capabilities, initializationOptions: options } = params;
    client.folders.change({ added: foldersOf(params), removed: [] });
    client.settings.replace(options.settings);
    client.sharesProject = options.sharesProject ?? false;
    if (capabilities.window !== undefined)
      window.warn = (message) => router.notify(ShowMessageNotification.type, { type: MessageType.Warning, message });
    // An editor that never reports its focus counts as focused.
    activity.setFocus(window, true);
    watchesStatus = options.watchStatus ?? false;
    return INITIALIZED;
  });
  router.notifications.on(FocusChanged, ({ focused }) => activity.setFocus(window, focused));
  router.notifications.on(SetServerKeys, ({ keys }) => {
    client.serverKeys = keys;
    sendStatus();
  });
  router.onRequest(GetStatus, async () => {
    await pool.card.recheckHolders();
    return services.status(client.serverKeys);
  });

  events.on("statusChanged", sendStatus);
  router.onClose(() => {
    events.off("statusChanged", sendStatus);
    activity.setFocus(window, undefined);
  });
}
