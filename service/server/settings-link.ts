import { DidChangeConfigurationNotification, type MessageConnection } from "vscode-languageserver-protocol";
import { ReconcileSettings, SettingsChanged, WriteSettings } from "../protocol/messages";
import { explained, tell } from "./answers";
import type { Client } from "./client";
import { unsettledAddresses } from "./reconcile";
import type { Service } from "./service";

/** One client's own settings, and its say in the shared ones. */
export function serveSettings(connection: MessageConnection, service: Service, client: Client): void {
  let hasReconciled = false;

  connection.onNotification(DidChangeConfigurationNotification.type, ({ settings }) =>
    client.settings.replace(settings),
  );
  connection.onRequest(WriteSettings, ({ values, onlyIfAbsent = false }) =>
    explained(() => {
      service.writeSettings(values, onlyIfAbsent);
      return null;
    }),
  );
  connection.onRequest(ReconcileSettings, ({ editor, agreed, mayHaveLostKeys }) =>
    explained(() => {
      hasReconciled = true;
      // First, so that it holds if the file is broken or cannot be written.
      client.settings.doWithout(unsettledAddresses({ editor, agreed }));
      const kept = mayHaveLostKeys ? Object.entries(agreed).filter(([, value]) => value !== null) : [];
      const outcome = service.reconcileSettings({ ...Object.fromEntries(kept), ...editor }, agreed);
      client.settings.doWithout(unsettledAddresses({ editor, agreed: outcome.agreed }));
      return outcome;
    }),
  );

  const onReconfigured = (): void => {
    if (hasReconciled) tell(connection, SettingsChanged, {});
  };
  service.events.on("reconfigured", onReconfigured);
  connection.onDispose(() => service.events.off("reconfigured", onReconfigured));
}
