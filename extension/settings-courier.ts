import { type ExtensionContext, window } from "vscode";
import type { LanguageClient } from "vscode-languageclient/node";
import { DidChangeConfigurationNotification } from "vscode-languageserver-protocol";
import { problemOf } from "../service/protocol/errors";
import type { Home } from "../service/protocol/home";
import { isServerAddress } from "../service/protocol/limits";
import { fromResponseError, ReconcileSettings, type SettingValues } from "../service/protocol/messages";
import { warn } from "./notices";
import { setUserSetting, userSettings, windowSettings } from "./settings";
import { settingsMemory } from "./settings-memory";
import { type Difference, SettingsSync } from "./settings-sync";
import type { StatusItem } from "./status-item";

export interface CourierParts {
  context: ExtensionContext;
  home: Home;
  statusItem: StatusItem;
  /** A desktop editor's settings are its own machine's, and must not take on those of a remote host that runs Pilotlight. */
  isOnAnotherMachine: boolean;
}

/** Carries this window's settings to the service, brings settings.json's back, and tells the user where they differ. */
export class SettingsCourier {
  private readonly sync: SettingsSync;
  private readonly asked = new Set<string>();

  constructor(private readonly parts: CourierParts) {
    this.sync = new SettingsSync({
      readEditor: userSettings,
      writeEditor: (key, value) => this.writeEditor(key, value),
      memory: settingsMemory(parts.context, parts.home),
    });
  }

  /** A snooze outranks every language's and folder's own. */
  ownSettings(): SettingValues {
    const settings = windowSettings();
    if (!this.parts.statusItem.situation.isSnoozed) return settings;
    const plain = Object.entries(settings).filter(([key]) => key.includes("."));
    return { ...Object.fromEntries(plain), "completion.enabled": false };
  }

  /** Never fails: a broken settings.json must not cost the connection that its correction will need. */
  async deliver(client: LanguageClient): Promise<void> {
    const { statusItem } = this.parts;
    try {
      await client.sendNotification(DidChangeConfigurationNotification.type, { settings: this.ownSettings() });
      const differences = await this.sync.run((sides) => client.sendRequest(ReconcileSettings, sides));
      statusItem.update({ differences, syncProblem: undefined });
      for (const each of differences) if (each.kind === "conflict") void this.askAbout(each, client);
    } catch (error) {
      const problem = problemOf(fromResponseError(error));
      // Both pass by themselves, and another delivery follows.
      if (problem.code !== "busy" && client.isRunning()) statusItem.update({ syncProblem: problem });
    }
  }

  /** The status bar's menu asks again. */
  async askAgain(client: LanguageClient): Promise<void> {
    this.asked.clear();
    await this.deliver(client);
  }

  private async askAbout(conflict: Difference, client: LanguageClient): Promise<void> {
    if (!window.state.focused || this.asked.has(conflict.text)) return;
    this.asked.add(conflict.text);
    const choice = await warn(conflict.text, "Use the Editor's", "Use the File's");
    // It may have been settled another way while the question stood.
    const stands = this.parts.statusItem.situation.differences?.some(({ text }) => text === conflict.text);
    if (!choice || !stands) return;
    this.asked.delete(conflict.text);
    await this.sync.settle(conflict, choice === "Use the Editor's" ? "editor" : "file");
    await this.deliver(client);
  }

  private async writeEditor(key: string, value: unknown): Promise<void> {
    if (this.parts.isOnAnotherMachine) throw new Error("they belong to another machine.");
    await setUserSetting(key, value);
    if (!isServerAddress(key) || !value || !window.state.focused) return;
    const text = `Pilotlight's settings.json sets "${key}", so code is sent to ${value as string}.`;
    void warn(text, "Stop Sending").then((choice) => choice && setUserSetting(key, undefined));
  }
}
