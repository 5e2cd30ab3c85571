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
      // Those that it lacks are left as they are on both sides, until it is known whether the user removed them.
      const inDoubt = Object.entries(agreed).filter(
        ([key, value]) => mayHaveLostKeys && value !== null && !(key in editor),
      );
      const outcome = service.reconcileSettings({ ...editor, ...Object.fromEntries(inDoubt) }, agreed);
      client.settings.doWithout(unsettledAddresses({ editor, agreed: outcome.agreed }));
      client.settings.takeAsCopies(outcome.agreed);
      const forEditor = Object.entries(outcome.forEditor).filter(([key]) => !inDoubt.some(([lost]) => lost === key));
      return { ...outcome, forEditor: Object.fromEntries(forEditor) };
    }),
  );

  const onReconfigured = (): void => {
    if (hasReconciled) tell(connection, SettingsChanged, {});
  };
  service.events.on("reconfigured", onReconfigured);
  connection.onDispose(() => service.events.off("reconfigured", onReconfigured));
}
