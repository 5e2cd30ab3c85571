import { DidChangeConfigurationNotification } from "vscode-languageserver-protocol";
import { ReconcileSettings, SettingsChanged, WriteSettings } from "../protocol/messages";
import type { Client } from "../workspace/client";
import type { Router } from "./router";
import type { Services } from "./services";

export function serveSettings(router: Router, { settings, events }: Services, client: Client): void {
  let hasReconciled = false;

  router.notifications.on(DidChangeConfigurationNotification, (params) => client.settings.replace(params.settings));
  router.onRequest(WriteSettings, ({ values, onlyIfAbsent }) => {
    settings.write(values, { onlyIfAbsent });
    return null;
  });
  router.onRequest(ReconcileSettings, (params) => {
    hasReconciled = true;
    return settings.reconcile(client.settings, params);
  });

  const onReconfigured = (): void => {
    if (hasReconciled) router.notify(SettingsChanged, {});
  };
  events.on("reconfigured", onReconfigured);
  router.onClose(() => events.off("reconfigured", onReconfigured));
}
